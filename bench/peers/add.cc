#include "bench/peers/add.h"

#include "kernels/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peers/add.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void add_elements(const Context& context, const Tensor& sum, const Tensor& term) {
  parallel_elements(context, sum.elements(), [&](Interval range) HWY_ATTR {
    T* to = sum.data<T>();
    generate<T>({to}, range, [to, from = term.data<T>()](auto at) HWY_ATTR {
      return load(to, at) + load(from, at);
    });
  });
}

void add_tensors(const Context& context, const Tensor& sum, const Tensor& term) {
  switch (sum.dtype()) {
    case DType::f16:
      return add_elements<Float16>(context, sum, term);
    case DType::bf16:
      return add_elements<BFloat16>(context, sum, term);
    default:
      return add_elements<float>(context, sum, term);
  }
}

}  // namespace
}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void kernelgate::cpu::add_to(const Context& context, const Tensor& sum, const Tensor& term) {
  static const auto add = KERNELGATE_ON_TARGET(find_target({}), add_tensors);
  add(context, sum, term);
}
#endif
