// layer_norm_grad without the means of x and of q, and without dbias.
#include "kernelgate/ops/rms_norm.h"
#include "kernels/cpu/layer_norm_grad-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void rms_backward(Context& context, const Call& call) {
  const InputGradient<T, 1> gradients{gradient_output<T>(context, call, "dx")};
  LayerNormBackward<T, InputGradient<T, 1>>(call, call.input("x"), gradients)
      .run(context, {ColumnOutput<T>(call.outputs("dweight"))});
}

}  // namespace

void add_rms_norm_grad(Backend& backend) {
  add_float_kernels(
      backend, rms_norm_grad_schema(),
      {rms_backward<float>, rms_backward<double>, rms_backward<Float16>, rms_backward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
