#pragma once

#include "verify/selftest/kernel_behavior.h"
#include "verify/selftest/selftest_kernel.h"

namespace kernelgate::verify {

using SelftestKernels = std::vector<SelftestKernel>;

/// `on_device` labels its host memory as device memory.
void add_selftest_kernel(SelftestKernels& all, SelftestKernel entry, const Kernel& kernel,
                         bool on_device);

/// Lists one operator's selftest's kernels. A `Variant` has `behavior`, and a member template
/// `run<Real>(call)`.
template <class Variant>
class SelftestList {
 public:
  SelftestList(SelftestKernels& all, const Schema& schema) : all_(all), schema_(schema) {
    add({&schema, "wide arithmetic", false, reports::LevelReached::strict}, Variant());
  }

  void sound(std::string description, const Variant& variant) {
    add({&schema_, std::move(description), false, reports::LevelReached::standard}, variant);
  }
  void fault(std::string description, const Variant& variant) {
    add({&schema_, std::move(description), true, reports::LevelReached::none}, variant);
  }
  /// One that `strict` must catch, and `standard` must accept.
  void allowed_fault(std::string description, std::string allowance, const Variant& variant) {
    add({&schema_, std::move(description), true, reports::LevelReached::standard,
         std::move(allowance)},
        variant);
  }

 private:
  void add(SelftestKernel entry, const Variant& variant) {
    const auto kernel = [variant](Context& /*context*/, const Call& call) {
      const bool is_f64 = call.dtype() == DType::f64;
      if (is_f64 && !variant.behavior.plain) {
        variant.template run<long double>(call);
      } else if (is_f64 || !variant.behavior.plain) {
        variant.template run<double>(call);
      } else {
        variant.template run<float>(call);
      }
    };
    add_selftest_kernel(all_, std::move(entry), kernel, variant.behavior.on_device);
  }

  SelftestKernels& all_;
  const Schema& schema_;
};

}  // namespace kernelgate::verify
