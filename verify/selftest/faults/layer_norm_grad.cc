#include "verify/selftest/faults/layer_norm_grad.h"

#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct LayerNormGrad {
  KernelBehavior behavior = {};
  bool multiplies_out = false;
  bool no_mean_term = false;
  bool means_without_scale = false;
  bool h_from_output = false;
  bool loses_last_rows = false;
  bool sums_dx_for_dy = false;
  bool adds_to_outputs = false;
  bool bias_needs_scale = false;
  bool sizes_scratch_by_last_axis = false;

  template <class Real>
  std::vector<Real> input_gradient(const Call& call, const std::vector<Real>& dy,
                                   const std::vector<Real>& h, const std::vector<Real>& s) const {
    const Rows rows = normalized_rows(call);
    const std::vector<Real> scale = behavior.load_or<Real>(call, "scale", rows.width, 1);
    std::vector<Real> dx(dy.size());
    for (std::int64_t row = 0; row < rows.count; ++row) {
      const std::int64_t first = row * rows.width;
      const auto average = [&](auto weight) {
        return behavior.sum(rows.width, [&](std::size_t column) {
          return dy[first + column] * (means_without_scale ? 1 : scale[column]) *
                 weight(first + column);
        }) / static_cast<Real>(rows.width);
      };
      const Real q_mean = no_mean_term ? 0 : average([](std::size_t /*at*/) { return Real(1); });
      const Real qh_mean = average([&](std::size_t at) { return h[at]; });
      for (std::int64_t column = 0; column < rows.width; ++column) {
        const Real centred = dy[first + column] * scale[column] - q_mean;
        dx[first + column] = s[row] * behavior.multiply_add(-h[first + column], qh_mean, centred);
      }
    }
    return dx;
  }

  /// dx as s·q + slope·x + intercept, from sums of q and q·x.
  template <class Real>
  std::vector<Real> linear_input_gradient(const Call& call, const std::vector<Real>& s) const {
    const std::int64_t width = normalized_rows(call).width;
    const std::vector<Real> scale = behavior.load_or<Real>(call, "scale", width, 1);
    const std::vector<Real> mean = behavior.load<Real>(call.input("mean"));
    const std::vector<Real> all_x = behavior.load<Real>(call.input("x"));
    std::vector<Real> dx = behavior.load<Real>(call.input("dy"));
    for (std::size_t row = 0; row < s.size(); ++row) {
      const std::span x = std::span(all_x).subspan(row * width, width);
      const std::span q = std::span(dx).subspan(row * width, width);
      std::ranges::transform(q, scale, q.begin(), std::multiplies());
      const Real q_sum = behavior.sum(width, [&](std::size_t at) { return q[at]; });
      const Real qx_sum = behavior.sum(width, [&](std::size_t at) { return q[at] * x[at]; });
      const Real share = s[row] / static_cast<Real>(width);
      const Real slope = (q_sum * mean[row] - qx_sum) * s[row] * s[row] * share;
      const Real intercept = -slope * mean[row] - q_sum * share;
      for (std::int64_t at = 0; at < width; ++at) {
        q[at] = s[row] * q[at] + slope * x[at] + intercept;
      }
    }
    return dx;
  }

  template <class Real, class Term>
  void sum_columns(const Call& call, std::string_view name, const Term& term) const {
    if (!call.has_output(name)) return;
    constexpr std::int64_t kBlock = 64;
    const Rows rows = normalized_rows(call);
    const bool loses = loses_last_rows && rows.count > kBlock;
    const std::int64_t count = loses ? rows.count / kBlock * kBlock : rows.count;
    std::vector<Real> sums =
        adds_to_outputs ? behavior.load<Real>(call.output(name)) : std::vector<Real>(rows.width);
    const bool is_cut = sizes_scratch_by_last_axis && rows.count > 65536;
    const std::int64_t width = is_cut ? call.input("dy").shape().extents().back() : rows.width;
    for (std::int64_t column = 0; column < width; ++column) {
      sums[column] +=
          behavior.sum(count, [&](std::size_t row) { return term(row * rows.width + column); });
    }
    behavior.store(call, name, sums);
  }

  /// Hands the gradient of the main input to `take`, and then writes the column sums.
  template <class Real, class Take>
  void differentiate(const Call& call, const Take& take) const {
    const std::int64_t width = normalized_rows(call).width;
    const std::vector<Real> mean = behavior.load<Real>(call.input("mean"));
    std::vector<Real> s = behavior.load<Real>(call.input("variance"));
    std::vector<Real> h = behavior.load<Real>(call.input(call.schema().inputs.front().name));
    const Real epsilon = call.real("epsilon");
    for (std::size_t row = 0; row < s.size(); ++row) {
      s[row] = 1 / std::sqrt(s[row] + epsilon);
      for (Real& value : std::span(h).subspan(row * width, width)) {
        value = (value - mean[row]) * s[row];
      }
    }
    const std::vector<Real> scale = behavior.load_or<Real>(call, "scale", width, 1);
    for (std::size_t at = 0; h_from_output && at < h.size(); ++at) {
      h[at] = h[at] * scale[at % width] / scale[at % width];
    }
    std::vector<Real> dy = behavior.load<Real>(call.input("dy"));
    take(multiplies_out ? linear_input_gradient(call, s) : input_gradient(call, dy, h, s));
    if (sums_dx_for_dy) dy = behavior.load<Real>(call.input("dy"));
    sum_columns<Real>(call, "dscale", [&](std::size_t at) { return dy[at] * h[at]; });
    if (bias_needs_scale && !call.has_output("dscale")) return;
    sum_columns<Real>(call, "dbias", [&](std::size_t at) { return dy[at]; });
  }

  template <class Real>
  void run(const Call& call) const {
    differentiate<Real>(call, [&](const std::vector<Real>& dx) { behavior.store(call, "dx", dx); });
  }
};

}  // namespace

template <class Real>
std::vector<Real> sound_norm_gradient(const KernelBehavior& behavior, const Call& call) {
  std::vector<Real> gradient;
  LayerNormGrad{behavior}.differentiate<Real>(
      call, [&](std::vector<Real> dx) { gradient = std::move(dx); });
  return gradient;
}

template std::vector<float> sound_norm_gradient(const KernelBehavior&, const Call&);
template std::vector<double> sound_norm_gradient(const KernelBehavior&, const Call&);
template std::vector<long double> sound_norm_gradient(const KernelBehavior&, const Call&);

void add_layer_norm_grad_selftests(SelftestKernels& all) {
  SelftestList<LayerNormGrad> list(all, layer_norm_grad_schema());
  list.sound("sequential sums, without FMA",
             {.behavior = {.plain = true, .order = Order::sequential}});
  list.sound("blocked sums, with FMA",
             {.behavior = {.plain = true, .order = Order::blocked, .fused = true}});
  list.sound("x - mean multiplied out",
             {.behavior = {.plain = true, .order = Order::blocked}, .multiplies_out = true});
  list.fault("the mean term is missing", {.no_mean_term = true});
  list.fault("the means leave out scale", {.means_without_scale = true});
  list.fault("h is recovered by dividing by scale", {.h_from_output = true});
  list.fault("the last block of rows is lost", {.loses_last_rows = true});
  list.fault("in place, dx is summed for dy", {.sums_dx_for_dy = true});
  list.fault("adds to outputs that it never cleared", {.adds_to_outputs = true});
  list.fault("for many rows, scratch is sized by the last axis",
             {.sizes_scratch_by_last_axis = true});
  list.fault("no dbias without dscale", {.bias_needs_scale = true});
}

}  // namespace kernelgate::verify
