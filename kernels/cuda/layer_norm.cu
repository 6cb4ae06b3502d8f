#include "kernelgate/ops/layer_norm.h"
#include "kernels/cuda/layer_norm.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T>
void forward(Stream& stream, const Call& call) {
  norm::normalize_rows<T>(stream, call, call.input("x"), norm::AlreadyMade());
}

}  // namespace

void add_layer_norm(Entries& entries) {
  add_floats(entries, layer_norm_schema(),
             {forward<float>, forward<double>, forward<Float16>, forward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
