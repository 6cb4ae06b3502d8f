#include "kernelgate/ops/layer_norm.h"
#include "kernels/cpu/operators.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/layer_norm_grad.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/layer_norm_grad-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
struct InputGradient {
  static constexpr std::int64_t kSums = 2;

  Output<T> dx;

  bool is_wanted() const { return dx.data != nullptr; }

  template <class Bracket>
  HWY_INLINE void write(std::int64_t first, std::int64_t count, const Bracket& bracket, Vector<C> s,
                        C* /*sums*/, std::int64_t /*ahead*/) const {
    generate(dx + first, {0, count}, [&](auto at) HWY_ATTR { return bracket(at) * s; });
  }
};

template <class T>
void gradient(Context& context, const Call& call) {
  const InputGradient<T> gradients{gradient_output<T>(context, call, "dx")};
  Differentiator<T, InputGradient<T>>(call, call.input("x"), gradients)
      .run(context,
           {ColumnOutput<T>(call.outputs("dscale")), ColumnOutput<T>(call.outputs("dbias"))});
}

void add_kernels(Backend& backend) {
  add_float_kernels(backend, layer_norm_grad_schema(),
                    {gradient<float>, gradient<double>, gradient<Float16>, gradient<BFloat16>});
}

}  // namespace
}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void kernelgate::cpu::add_layer_norm_grad(Backend& backend, Target target) {
  KERNELGATE_ON_TARGET(target, add_kernels)(backend);
}
#endif
