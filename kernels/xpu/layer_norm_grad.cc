#include "kernels/xpu/layer_norm_grad.h"
#include "kernelgate/ops/layer_norm.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
void norm_backward(Driver& driver, const Call& call) {
  norm_gradient::differentiate<T>(driver, call, call.input("x"),
                                  norm_gradient::InputGradient<T, 2>{output<T>(call, "dx")}, {});
}

}  // namespace

void add_layer_norm_grad(Operators& operators) {
  operators.add_floats(layer_norm_grad_schema(),
                       {norm_backward<float>, norm_backward<Float16>, norm_backward<BFloat16>});
}

}  // namespace kernelgate::xpu
