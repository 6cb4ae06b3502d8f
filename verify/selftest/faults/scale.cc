#include <cstring>

#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct Scale {
  KernelBehavior behavior = {};
  bool factor_in_storage = false;
  bool product_in_storage = false;
  bool ignores_order = false;
  bool integers_through_double = false;
  bool one_leftover_vector = false;

  void run_on_integers(const Call& call) const {
    const auto attribute = [&](std::string_view name) {
      const std::int64_t value = call.integer(name);
      // Converting 2^63 back would be undefined.
      const double rounded = std::min(static_cast<double>(value), 0x1.FFFFFFFFFFFFFp62);
      return static_cast<std::uint64_t>(integers_through_double ? static_cast<std::int64_t>(rounded)
                                                                : value);
    };
    const std::uint64_t scale = attribute("scale");
    const std::uint64_t bias = attribute("bias") * (call.flag("bias_after_scale") ? 1 : scale);
    const std::int64_t size = size_of(call.dtype());
    for (std::int64_t at = 0; at < call.input("x").bytes(); at += size) {
      std::uint64_t value = 0;
      std::memcpy(&value, call.input("x").data<char>() + at, size);
      value = scale * value + bias;
      std::memcpy(call.output("y").data<char>() + at, &value, size);
    }
  }

  template <class Real>
  void run(const Call& call) const {
    const DType dtype = call.dtype();
    if (!is_float(dtype)) {
      run_on_integers(call);
      return;
    }
    Real scale = call.real("scale");
    if (factor_in_storage) scale = narrowed(dtype, scale);
    const Real bias = call.real("bias");
    const bool bias_is_last = call.flag("bias_after_scale") || ignores_order;
    std::vector<Real> values = behavior.load<Real>(call.input("x"));
    for (Real& value : values) {
      if (!bias_is_last) {
        value = scale * (value + bias);
      } else if (product_in_storage) {
        value = narrowed(dtype, scale * value) + bias;
      } else {
        value = behavior.multiply_add(scale, value, bias);
      }
    }
    if (one_leftover_vector && bias == 0 && values.size() % 16 > 8)
      values.resize(values.size() / 8 * 8);
    behavior.store(call, "y", values);
  }
};

}  // namespace

void add_scale_selftests(SelftestKernels& all) {
  SelftestList<Scale> list(all, scale_schema());
  list.sound("without FMA", {.behavior = {.plain = true}});
  list.sound("with FMA", {.behavior = {.plain = true, .fused = true}});
  list.fault("the factor is held in T", {.factor_in_storage = true});
  list.fault("the product overflows T", {.product_in_storage = true});
  list.fault("integer attributes pass through a double", {.integers_through_double = true});
  list.fault("bias_after_scale is ignored", {.ignores_order = true});
  list.fault("results are truncated", {.behavior = {.rounding = Rounding::truncating}});
  list.fault("subnormals are flushed", {.behavior = {.rounding = Rounding::flushing}});
  list.fault("the tail is lost", {.behavior = {.tail = Tail::lost}});
  list.fault("the path for no bias takes one leftover vector of two",
             {.one_leftover_vector = true});
  list.fault("the last vector is written whole", {.behavior = {.tail = Tail::overwritten}});
  list.fault("the last vector is read whole", {.behavior = {.tail = Tail::overread}});
}

}  // namespace kernelgate::verify
