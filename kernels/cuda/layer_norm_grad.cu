#include "kernelgate/ops/layer_norm.h"
#include "kernels/cuda/layer_norm_grad.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T>
void norm_backward(Stream& stream, const Call& call) {
  norm_gradient::differentiate<T>(stream, call, call.input("x"),
                                  norm_gradient::InputGradient<T, 2>{output<T>(call, "dx")}, {});
}

}  // namespace

void add_layer_norm_grad(Entries& entries) {
  add_floats(entries, layer_norm_grad_schema(),
             {norm_backward<float>, norm_backward<double>, norm_backward<Float16>,
              norm_backward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
