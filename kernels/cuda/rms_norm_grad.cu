// layer_norm_grad without the means of x and of q, and without dbias.
#include "kernelgate/ops/rms_norm.h"
#include "kernels/cuda/layer_norm_grad.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T>
void rms_backward(Stream& stream, const Call& call) {
  norm_gradient::differentiate<T>(stream, call, call.input("x"),
                                  norm_gradient::InputGradient<T, 1>{output<T>(call, "dx")}, {});
}

}  // namespace

void add_rms_norm_grad(Entries& entries) {
  add_floats(
      entries, rms_norm_grad_schema(),
      {rms_backward<float>, rms_backward<double>, rms_backward<Float16>, rms_backward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
