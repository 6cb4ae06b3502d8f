// The functions on f16 and bf16 that the toolkit's headers define only for a GPU. Each is rounded
// once from a double.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <concepts>

#include "intrinsics.h"

namespace kernelgate::simulated {

template <class T>
concept Float16Bit = std::same_as<T, __half> || std::same_as<T, __nv_bfloat16>;

template <class T>
concept PairOf16Bit = std::same_as<T, __half2> || std::same_as<T, __nv_bfloat162>;

inline double reciprocal(double x) {
  return 1 / x;
}

}  // namespace kernelgate::simulated

// Defines hNAME and, for a pair, h2NAME.
#define KERNELGATE_16_BIT(name, function)              \
  template <kernelgate::simulated::Float16Bit T>       \
  T h##name(T x) {                                     \
    return T(function(double{static_cast<float>(x)})); \
  }                                                    \
  template <kernelgate::simulated::PairOf16Bit Pair>   \
  Pair h2##name(Pair pair) {                           \
    return {h##name(pair.x), h##name(pair.y)};         \
  }

KERNELGATE_16_BIT(exp, exp)
KERNELGATE_16_BIT(exp2, exp2)
KERNELGATE_16_BIT(exp10, exp10)
KERNELGATE_16_BIT(log, log)
KERNELGATE_16_BIT(log2, log2)
KERNELGATE_16_BIT(log10, log10)
KERNELGATE_16_BIT(sqrt, sqrt)
KERNELGATE_16_BIT(rsqrt, rsqrt)
KERNELGATE_16_BIT(sin, sin)
KERNELGATE_16_BIT(cos, cos)
KERNELGATE_16_BIT(tanh, tanh)
KERNELGATE_16_BIT(ceil, ceil)
KERNELGATE_16_BIT(floor, floor)
KERNELGATE_16_BIT(rint, rint)
KERNELGATE_16_BIT(trunc, trunc)
KERNELGATE_16_BIT(tanh_approx, tanh)
KERNELGATE_16_BIT(rcp, kernelgate::simulated::reciprocal)
#undef KERNELGATE_16_BIT

inline __half __hfma(__half a, __half b, __half c) {
  return __double2half(fma(double{__half2float(a)}, __half2float(b), __half2float(c)));
}
inline __nv_bfloat16 __hfma(__nv_bfloat16 a, __nv_bfloat16 b, __nv_bfloat16 c) {
  return __double2bfloat16(
      fma(double{__bfloat162float(a)}, __bfloat162float(b), __bfloat162float(c)));
}
template <class Pair>
Pair __hfma2(Pair a, Pair b, Pair c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
