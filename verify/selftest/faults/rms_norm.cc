#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

template <class Real>
std::vector<Real> rms_gains(const Call& call, bool forgets_offset) {
  const Real offset = call.has_input("weight") && !forgets_offset ? call.real("weight_offset") : 0;
  std::vector<Real> gains =
      KernelBehavior().load_or<Real>(call, "weight", last_axis_rows(call).width, 1);
  for (Real& gain : gains) {
    gain += offset;
  }
  return gains;
}

struct RmsNorm {
  KernelBehavior behavior = {};
  bool rounds_before_weight = false;
  bool epsilon_outside_root = false;
  bool forgets_offset = false;
  bool squares_in_storage = false;
  bool divides_by_padded_width = false;
  bool normalises_unrounded_sum = false;

  template <class Real>
  void run(const Call& call) const {
    const auto [rows, width] = last_axis_rows(call);
    std::vector<Real> v = behavior.load<Real>(call.input("x"));
    if (call.has_input("residual")) {
      std::ranges::transform(v, behavior.load<Real>(call.input("residual")), v.begin(),
                             std::plus());
      behavior.store(call, "sum", v);
      if (!normalises_unrounded_sum) v = behavior.load<Real>(call.output("sum"));
    }
    const std::vector<Real> gains = rms_gains<Real>(call, forgets_offset);
    const Real epsilon = call.real("epsilon");
    std::vector<Real> factors(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      Real* elements = v.data() + row * width;
      const Real squares = behavior.sum(width, [&](std::size_t column) {
        const Real square = elements[column] * elements[column];
        return squares_in_storage ? narrowed(call.dtype(), square) : square;
      });
      const Real mean = squares / (divides_by_padded_width ? (width + 7) / 8 * 8 : width);
      factors[row] =
          1 / (epsilon_outside_root ? std::sqrt(mean) + epsilon : std::sqrt(mean + epsilon));
      for (std::int64_t column = 0; column < width; ++column) {
        const Real h = elements[column] * factors[row];
        elements[column] = (rounds_before_weight ? narrowed(call.dtype(), h) : h) * gains[column];
      }
    }
    behavior.store(call, "y", v);
    behavior.store(call, "inverse_rms", factors);
  }
};

struct RmsNormGrad {
  KernelBehavior behavior = {};
  bool forgets_offset = false;
  bool mean_without_weight = false;
  bool dweight_in_storage = false;
  bool dweight_loses_odd_row = false;

  template <class Real>
  void run(const Call& call) const {
    const auto [rows, width] = last_axis_rows(call);
    std::vector<Real> h = behavior.load<Real>(call.input("x"));
    const std::vector<Real> dy = behavior.load<Real>(call.input("dy"));
    const std::vector<Real> r = behavior.load<Real>(call.input("inverse_rms"));
    const std::vector<Real> gains = rms_gains<Real>(call, forgets_offset);
    std::vector<Real> dx(h.size());
    for (std::int64_t row = 0, first = 0; row < rows; ++row, first += width) {
      const Real sum = behavior.sum(width, [&](std::size_t column) {
        h[first + column] *= r[row];
        return dy[first + column] * (mean_without_weight ? 1 : gains[column]) * h[first + column];
      });
      for (std::int64_t at = first; at < first + width; ++at) {
        dx[at] = (dy[at] * gains[at - first] - h[at] * (sum / width)) * r[row];
      }
    }
    std::vector<Real> dweight(width);
    for (std::int64_t column = 0; column < width; ++column) {
      const auto term = [&](std::size_t row) {
        return dy[row * width + column] * h[row * width + column];
      };
      for (std::int64_t row = 0; dweight_in_storage && row < rows; ++row) {
        dweight[column] = narrowed(call.dtype(), dweight[column] + term(row));
      }
      if (dweight_in_storage) continue;
      dweight[column] =
          behavior.sum(dweight_loses_odd_row && rows > 64 ? rows / 2 * 2 : rows, term);
    }
    behavior.store(call, "dx", dx);
    behavior.store(call, "dweight", dweight);
  }
};

}  // namespace

void add_rms_norm_selftests(SelftestKernels& all) {
  SelftestList<RmsNorm> list(all, rms_norm_schema());
  list.sound(
      "sequential sum, and v·r rounded to T",
      {.behavior = {.plain = true, .order = Order::sequential}, .rounds_before_weight = true});
  list.fault("epsilon is outside the root", {.epsilon_outside_root = true});
  list.fault("weight_offset is ignored", {.forgets_offset = true});
  list.fault("squares are rounded to T", {.squares_in_storage = true});
  list.fault("the mean counts padding", {.divides_by_padded_width = true});
  list.fault("y is not of the stored sum", {.normalises_unrounded_sum = true});
}

void add_rms_norm_grad_selftests(SelftestKernels& all) {
  SelftestList<RmsNormGrad> list(all, rms_norm_grad_schema());
  list.sound("sequential sums", {.behavior = {.plain = true, .order = Order::sequential}});
  list.fault("weight_offset is ignored", {.forgets_offset = true});
  list.fault("the row's mean lacks the weight", {.mean_without_weight = true});
  list.fault("dweight is summed in T", {.dweight_in_storage = true});
  list.fault("dweight loses an odd last row", {.dweight_loses_odd_row = true});
}

}  // namespace kernelgate::verify
