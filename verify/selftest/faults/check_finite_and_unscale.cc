#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct Unscale {
  enum class Inverse : std::uint8_t { none, in_compute, in_storage };
  enum class Flag : std::uint8_t {
    sound,
    from_inputs,
    never_cleared,
    of_last_tensor,
    of_last_launch
  };

  KernelBehavior behavior = {};
  Inverse inverse = Inverse::none;
  Flag flag = Flag::sound;
  bool misses_nan = false;
  bool misses_tail = false;
  bool skips_unit_scale = false;
  bool launches_from_last_tensor = false;

  template <class Real>
  bool any_not_finite(std::vector<Real> values) const {
    if (misses_tail) values.resize(values.size() / 4 * 4);
    return std::ranges::any_of(values, [this](Real value) {
      return std::isinf(value) || (std::isnan(value) && !misses_nan);
    });
  }

  template <class Real>
  void run(const Call& call) const {
    const Real scale = scalar_input<Real>(call, "scale");
    const Real reciprocal = narrowed(
        inverse == Inverse::in_storage ? call.dtype() : compute_type(call.dtype()), 1 / scale);
    bool found = false;
    std::size_t count = call.inputs("xs").size();
    // The launch of a batch is in the loop over a tensor's chunks, and an empty one has none.
    if (launches_from_last_tensor && count > 1 && call.inputs("xs").back().elements() == 0)
      count = 0;
    for (std::size_t member = 0; member < count; ++member) {
      if (flag == Flag::of_last_tensor || (flag == Flag::of_last_launch && member % 320 == 0))
        found = false;
      if (skips_unit_scale && scale == 1 &&
          call.inputs("xs")[member].data() == call.outputs("ys")[member].data())
        continue;
      std::vector<Real> values = behavior.load<Real>(call.inputs("xs")[member]);
      found = found || any_not_finite(values);
      for (Real& value : values) {
        value = inverse == Inverse::none ? value / scale : value * reciprocal;
      }
      const Tensor& y = call.outputs("ys")[member];
      behavior.store(y, values);
      if (flag != Flag::from_inputs) found = found || any_not_finite(behavior.load<Real>(y));
    }
    if (found || flag != Flag::never_cleared) {
      *call.output("found_infinite").data<std::uint8_t>() = found ? 1 : 0;
    }
  }
};

}  // namespace

void add_check_finite_and_unscale_selftests(SelftestKernels& all) {
  SelftestList<Unscale> list(all, check_finite_and_unscale_schema());
  list.sound("divides", {.behavior = {.plain = true}});
  list.sound("multiplies by the reciprocal",
             {.behavior = {.plain = true}, .inverse = Unscale::Inverse::in_compute});
  list.allowed_fault("only the inputs are tested", "a convention",
                     {.flag = Unscale::Flag::from_inputs});
  list.fault("the reciprocal is held in T", {.inverse = Unscale::Inverse::in_storage});
  list.fault("a stale flag is never cleared", {.flag = Unscale::Flag::never_cleared});
  list.fault("each tensor resets the flag", {.flag = Unscale::Flag::of_last_tensor});
  list.fault("each launch resets the flag", {.flag = Unscale::Flag::of_last_launch});
  list.fault("in place, a scale of 1 tests nothing", {.skips_unit_scale = true});
  list.fault("an empty last tensor stops the launch", {.launches_from_last_tensor = true});
  list.fault("NaN does not set the flag", {.misses_nan = true});
  list.fault("the tail is not tested", {.misses_tail = true});
  list.fault("subnormals are flushed", {.behavior = {.rounding = Rounding::flushing}});
}

}  // namespace kernelgate::verify
