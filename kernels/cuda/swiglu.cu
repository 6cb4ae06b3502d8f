#include "kernelgate/ops/swiglu.h"
#include "kernels/cuda/map.cuh"
#include "kernels/cuda/math.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T>
constexpr Launcher kSwiglu = map<T, 2, 1, Swiglu>;

template <class T>
constexpr Launcher kSwigluGrad = map<T, 3, 2, SwigluGrad>;

}  // namespace

void add_swiglu(Entries& entries) {
  add_floats(entries, swiglu_schema(),
             {kSwiglu<float>, kSwiglu<double>, kSwiglu<Float16>, kSwiglu<BFloat16>});
  add_floats(
      entries, swiglu_grad_schema(),
      {kSwigluGrad<float>, kSwigluGrad<double>, kSwigluGrad<Float16>, kSwigluGrad<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
