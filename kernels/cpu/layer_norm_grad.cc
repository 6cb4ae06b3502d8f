#include "kernelgate/ops/layer_norm.h"
#include "kernels/cpu/layer_norm_grad-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void norm_backward(Context& context, const Call& call) {
  const InputGradient<T, 2> gradients{gradient_output<T>(context, call, "dx")};
  LayerNormBackward<T, InputGradient<T, 2>>(call, call.input("x"), gradients)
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
