#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct Clip {
  KernelBehavior behavior = {};
  bool divides_each = false;
  bool squares_in_storage = false;
  bool sum_in_compute = false;
  bool factor_in_storage = false;
  bool divides_by_zero = false;
  bool pads_norm = false;
  bool dead_band = false;
  bool hides_nan = false;
  bool sum_loses_tail = false;
  bool squares_into_output = false;
  bool stops_at_infinity = false;
  std::size_t most_summed = std::numeric_limits<std::size_t>::max();

  template <class Real>
  Real norm_of(const std::vector<Real>& x, DType dtype) const {
    const auto special = std::ranges::find_if(x, [](Real value) { return !std::isfinite(value); });
    if (stops_at_infinity && special != x.end()) return std::abs(*special);
    const std::size_t count = sum_loses_tail && x.size() > 256 ? x.size() / 256 * 256 : x.size();
    const Real sum = behavior.sum(std::min(count, most_summed), [&](std::size_t index) {
      const Real square = x[index] * x[index];
      return squares_in_storage ? narrowed(dtype, square) : square;
    });
    return std::sqrt(sum_in_compute ? narrowed(compute_type(dtype), sum) : sum);
  }

  template <class Real>
  void run(const Call& call) const {
    std::vector<Real> values = behavior.load<Real>(call.input("x"));
    const Real norm = norm_of(values, call.dtype()) + (pads_norm ? Real(1e-6) : Real(0));
    if (squares_into_output) {
      std::ranges::transform(values, values.begin(), [](Real value) { return value * value; });
      behavior.store(call, "y", values);
      values = behavior.load<Real>(call.input("x"));
    }
    const Real max_norm = call.real("max_norm");
    const bool clips =
        hides_nan ? norm > max_norm : !(norm <= max_norm * (dead_band ? Real(1.001) : 1));
    Real factor = clips ? max_norm / norm : 1;
    if (divides_by_zero && norm == 0) factor = std::min(norm, max_norm) / norm;
    if (factor_in_storage) factor = narrowed(call.dtype(), factor);
    for (Real& value : values) {
      value = divides_each && clips ? value / (norm / max_norm) : value * factor;
    }
    behavior.store(call, "y", values);
  }
};

}  // namespace

void add_clip_by_norm_selftests(SelftestKernels& all) {
  SelftestList<Clip> list(all, clip_by_norm_schema());
  list.sound("sequential sum", {.behavior = {.plain = true, .order = Order::sequential}});
  list.sound("pairwise sum", {.behavior = {.plain = true}});
  list.sound("blocked sum, and a division",
             {.behavior = {.plain = true, .order = Order::blocked}, .divides_each = true});
  list.fault("squares overflow T", {.squares_in_storage = true});
  list.allowed_fault("the sum of squares overflows C", "the edge of C's range",
                     {.sum_in_compute = true});
  list.fault("the factor underflows T", {.factor_in_storage = true});
  list.fault("divides by a zero norm", {.divides_by_zero = true});
  list.fault("adds 1e-6 to the norm", {.pads_norm = true});
  list.fault("a norm just over the limit is left", {.dead_band = true});
  list.fault("a NaN norm means no clipping", {.hides_nan = true});
  list.fault("the sum loses its last block", {.sum_loses_tail = true});
  list.fault("the sum stops after 4 million elements", {.most_summed = 4'000'000});
  list.fault("the sum stops at an infinity, before a NaN", {.stops_at_infinity = true});
  list.allowed_fault("one running sum, however long", "plain sums",
                     {.behavior = {.plain = true, .order = Order::unbroken}});
  list.fault("in place, squares overwrite x", {.squares_into_output = true});
  list.fault("results are truncated", {.behavior = {.rounding = Rounding::truncating}});
}

}  // namespace kernelgate::verify
