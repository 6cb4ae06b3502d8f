// kernels/math on a core's vectors.
#pragma once

#include "kernels/core/wide_float.h"
#include "kernels/xpu/emulator/vector.h"

namespace kernelgate::xpu {

#define KERNELGATE_LANEWISE

template <class V>
using Lane = float;

template <class V>
Vector filled(float value) {
  return value;
}

inline Vector fused(const Vector& a, const Vector& b, const Vector& c) {
  return fma(a, b, c);
}

inline Vector root(const Vector& x) {
  return sqrt(x);
}

inline Vector magnitude(const Vector& x) {
  return abs(x);
}

inline Vector at_least(const Vector& x, const Vector& low) {
  return select(x < low, low, x);
}

inline Vector at_most(const Vector& x, const Vector& high) {
  return select(high < x, high, x);
}

inline Vector if_negative(const Vector& test, const Vector& yes, const Vector& no) {
  return select(test < 0.0F, yes, no);
}

inline Vector as_exponent(const Vector& x) {
  return shift_bits_left(x, 23);
}

#include "kernels/math/lanewise-inl.h"

}  // namespace kernelgate::xpu
