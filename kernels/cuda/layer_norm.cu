#include "kernelgate/ops/layer_norm.h"
#include "kernels/cuda/layer_norm.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T>
void norm_forward(Stream& stream, const Call& call) {
  norm::normalize_rows<T>(stream, call, call.input("x"), norm::AlreadyMade());
}

}  // namespace

void add_layer_norm(Entries& entries) {
  add_floats(
      entries, layer_norm_schema(),
      {norm_forward<float>, norm_forward<double>, norm_forward<Float16>, norm_forward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
