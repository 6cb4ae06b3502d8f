#include "kernelgate/ops/gelu.h"
#include "kernels/cuda/map.cuh"
#include "kernels/cuda/math.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T>
void gelu_forward(Stream& stream, const Call& call) {
  (call.flag("approximate") ? map<T, 1, 1, Gelu<true>> : map<T, 1, 1, Gelu<false>>)(stream, call);
}

template <class T>
void gelu_backward(Stream& stream, const Call& call) {
  (call.flag("approximate") ? map<T, 2, 1, GeluGrad<true>> : map<T, 2, 1, GeluGrad<false>>)(stream,
                                                                                            call);
}

}  // namespace

void add_gelu(Entries& entries) {
  add_floats(
      entries, gelu_schema(),
      {gelu_forward<float>, gelu_forward<double>, gelu_forward<Float16>, gelu_forward<BFloat16>});
  add_floats(entries, gelu_grad_schema(),
             {gelu_backward<float>, gelu_backward<double>, gelu_backward<Float16>,
              gelu_backward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
