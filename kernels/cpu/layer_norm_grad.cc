#include "kernelgate/ops/layer_norm.h"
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
void norm_backward(Context& context, const Call& call) {
  const InputGradient<T> gradients{gradient_output<T>(context, call, "dx")};
  LayerNormBackward<T, InputGradient<T>>(call, call.input("x"), gradients)
      .run(context,
           {ColumnOutput<T>(call.outputs("dscale")), ColumnOutput<T>(call.outputs("dbias"))});
}

}  // namespace

void add_layer_norm_grad(Backend& backend) {
  add_float_kernels(backend, layer_norm_grad_schema(),
                    {norm_backward<float>, norm_backward<double>, norm_backward<Float16>,
                     norm_backward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
