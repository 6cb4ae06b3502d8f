// The mathematics that every backend shares, on a type V: a vector, or on a GPU a single value. A
// backend includes this file within its own namespace, and the CPU once for each SIMD target, so
// there are no include guards in this folder. Before it, the backend defines:
//
//   KERNELGATE_LANEWISE                  the attributes of a function on V
//   Lane<V>                              float or double
//   filled<V>(value)                     that value in each lane
//   + − * /, fused, root, magnitude      each rounded once, as IEEE 754 says
//   at_least(x, low), at_most(x, high)   which keep a NaN in x
//   if_negative(test, yes, no)
//   as_exponent(x)                       the last bits of x, moved up to be a sign and an exponent
//
// In f32 all backends therefore give the same bits, which tests/every_float.cc measures.

template <class V>
KERNELGATE_LANEWISE V constant(double value) {
  return filled<V>(static_cast<Lane<V>>(value));
}

/// unit·(first + x·(second + x·(…))), where `unit` is a power of two.
template <class V, class... Rest>
KERNELGATE_LANEWISE V horner(const V& x, double unit, double first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return constant<V>(unit * first);
  } else {
    return fused(horner(x, unit, rest...), x, constant<V>(unit * first));
  }
}

// clang-format off
#include "kernels/math/exp-inl.h"
#include "kernels/math/normal-inl.h"
#include "kernels/math/activations-inl.h"
#include "kernels/math/maps-inl.h"
#include "kernels/math/adamw-inl.h"
// clang-format on
