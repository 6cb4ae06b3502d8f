// Numbers wider than the compute type C. For f32 both are double. A GPU has nothing above double,
// so for f64 they are built from pairs of doubles.
//
//   Sum<C>    twice the precision, so that a sum's error does not grow with its length
//   Wide<C>   also a range that nothing made from a few values of C can leave
#pragma once

#include <type_traits>

#include "kernels/core/wide_float.h"
#include "kernels/cuda/platform.cuh"

namespace KERNELGATE_CUDA {

template <class C>
using Sum = std::conditional_t<std::is_same_v<C, double>, Compensated<double>, double>;
template <class C>
using Wide = std::conditional_t<std::is_same_v<C, double>, WideFloat<double>, double>;

template <class C>
__device__ Wide<C> to_wide(Compensated<C> value) {
  if constexpr (std::is_same_v<C, double>) {
    return Wide<C>(value);
  } else {
    return std::isfinite(value.low) ? double{value.high} + value.low : value.high;
  }
}

}  // namespace KERNELGATE_CUDA
