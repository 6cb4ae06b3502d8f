// Twice the precision of a floating-point type F, in its own arithmetic and within its own range.
#pragma once

#include <cmath>
#include <limits>

#include "kernels/core/device_code.h"

namespace kernelgate {

/// high + low. `low` means nothing once `high` is not finite.
template <class F>
struct Compensated {
  F high = {};
  F low = {};
};

/// Knuth's two-sum, which is exact for finite values in any order of size.
template <class F>
KERNELGATE_DEVICE Compensated<F> two_sum(F a, F b) {
  const F sum = a + b;
  const F added = sum - a;
  return {sum, (a - (sum - added)) + (b - added)};
}

/// It gives the same bits in either order, as a butterfly of shuffles needs.
template <class F>
KERNELGATE_DEVICE Compensated<F> operator+(Compensated<F> a, Compensated<F> b) {
  const Compensated<F> sum = two_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

template <class F>
KERNELGATE_DEVICE Compensated<F> operator-(Compensated<F> a, Compensated<F> b) {
  return a + Compensated<F>{-b.high, -b.low};
}

template <class F>
KERNELGATE_DEVICE Compensated<F> operator*(Compensated<F> a, Compensated<F> b) {
  const F high = a.high * b.high;
  return {high, std::fma(a.high, b.low, std::fma(a.low, b.high, std::fma(a.high, b.high, -high)))};
}

template <class F>
KERNELGATE_DEVICE F rounded(Compensated<F> value) {
  return std::isfinite(value.low) ? value.high + value.low : value.high;
}

/// The same value, with `high` the nearest F. A long sum needs this, or `low` grows inexact.
template <class F>
KERNELGATE_DEVICE Compensated<F> renormalized(Compensated<F> value) {
  return std::isfinite(value.low) ? two_sum(value.high, value.low) : value;
}

/// 1/√value, rounded about once: one step of Newton's method mends F's own.
template <class F>
KERNELGATE_DEVICE F inverse_root(Compensated<F> value) {
  const F guess = 1 / std::sqrt(rounded(value));
  const Compensated<F> one = value * Compensated<F>{guess} * Compensated<F>{guess};
  const F shortfall = (1 - one.high) - one.low;
  return std::isfinite(shortfall) ? std::fma(guess / 2, shortfall, guess) : guess;
}

/// For x ≤ 0, to a fiftieth of a rounding. Far below, it is 0.
template <class F>
KERNELGATE_DEVICE Compensated<F> exp_of_negative(Compensated<F> x) {
  if (!(x.high > -80)) return {};
  constexpr auto kLn2 = static_cast<F>(0x1.62e42fefa39efp-1);
  constexpr auto kRest =
      static_cast<F>(0x1.62e42fefa39efp-1 - double{kLn2} + 0x1.abc9e3b39803fp-56);
  const F n = std::rint(x.high / kLn2);
  const Compensated<F> r = two_sum(std::fma(-n, kLn2, x.high), std::fma(-n, kRest, x.low));
  // From the cube on, the terms of the series are so small that F will do.
  F rest = 0;
  for (int power = sizeof(F) == sizeof(float) ? 9 : 15; power >= 3; --power) {
    rest = (1 + rest) * r.high / static_cast<F>(power);
  }
  const Compensated<F> series = Compensated<F>{1} + r + r * r * Compensated<F>{F{0.5}} +
                                Compensated<F>{r.high * r.high * rest / 2};
  return series * Compensated<F>{std::ldexp(F{1}, static_cast<int>(n))};
}

}  // namespace kernelgate
