// kernels/math on one thread's values.
#pragma once

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/wide.cuh"

namespace KERNELGATE_CUDA {

#define KERNELGATE_LANEWISE __device__

template <class V>
using Lane = V;

template <class V>
__device__ V filled(Lane<V> value) {
  return value;
}

template <class V>
__device__ V fused(V a, V b, V c) {
  return std::fma(a, b, c);
}

template <class V>
__device__ V root(V x) {
  return std::sqrt(x);
}

template <class V>
__device__ V magnitude(V x) {
  return std::abs(x);
}

template <class V>
__device__ V at_least(V x, V low) {
  return x < low ? low : x;
}

template <class V>
__device__ V at_most(V x, V high) {
  return high < x ? high : x;
}

template <class V>
__device__ V if_negative(V test, V yes, V no) {
  return test < 0 ? yes : no;
}

template <class V>
__device__ V as_exponent(V x) {
  using Word = std::conditional_t<std::is_same_v<V, float>, std::uint32_t, std::uint64_t>;
  return std::bit_cast<V>(std::bit_cast<Word>(x) << (std::numeric_limits<V>::digits - 1));
}

#include "kernels/math/lanewise-inl.h"

}  // namespace KERNELGATE_CUDA
