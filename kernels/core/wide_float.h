// For a device whose widest floating-point type is F: twice its precision, and a far larger range.
#pragma once

#include <cmath>
#include <limits>

#include "kernels/core/compensated.h"

namespace kernelgate {

/// A Compensated near 1, times a power of two. Zeros, infinities and NaN behave as F's do.
/// Its operations are long and rare, so they are calls.
template <class F>
class WideFloat {
 public:
  KERNELGATE_DEVICE WideFloat(F value = 0) : WideFloat(Compensated<F>{value}) {}

  KERNELGATE_DEVICE explicit WideFloat(Compensated<F> value, int exponent = 0) {
    const bool has_low = std::isfinite(value.high) && std::isfinite(value.low) && value.low != 0;
    value = has_low ? two_sum(value.high, value.low) : Compensated<F>{value.high};
    if (value.high == 0 || !std::isfinite(value.high)) {
      fraction_ = {value.high};
      exponent_ = kNoExponent;
      return;
    }
    int shift = 0;
    fraction_.high = std::frexp(value.high, &shift);
    fraction_.low = std::ldexp(value.low, -shift);
    exponent_ = exponent + shift;
  }

  KERNELGATE_DEVICE Compensated<F> fraction() const { return fraction_; }
  KERNELGATE_DEVICE int exponent() const { return exponent_; }
  KERNELGATE_DEVICE explicit operator F() const { return std::ldexp(fraction_.high, exponent_); }

  [[gnu::noinline]] friend KERNELGATE_DEVICE WideFloat operator+(WideFloat a, WideFloat b) {
    const int exponent = a.exponent_ > b.exponent_ ? a.exponent_ : b.exponent_;
    return WideFloat(a.in_units_of(exponent) + b.in_units_of(exponent), exponent);
  }

  friend KERNELGATE_DEVICE WideFloat operator-(WideFloat a) {
    a.fraction_ = {-a.fraction_.high, -a.fraction_.low};
    return a;
  }
  friend KERNELGATE_DEVICE WideFloat operator-(WideFloat a, WideFloat b) { return a + -b; }

  [[gnu::noinline]] friend KERNELGATE_DEVICE WideFloat operator*(WideFloat a, WideFloat b) {
    const Compensated<F> x = a.fraction_;
    const Compensated<F> y = b.fraction_;
    const F high = x.high * y.high;
    const F low = std::fma(x.high, y.high, -high) + (x.high * y.low + x.low * y.high);
    return WideFloat({high, low}, a.exponent_ + b.exponent_);
  }

  [[gnu::noinline]] friend KERNELGATE_DEVICE WideFloat operator/(WideFloat a, WideFloat b) {
    const Compensated<F> x = a.fraction_;
    const Compensated<F> y = b.fraction_;
    const F high = x.high / y.high;
    const F remainder = std::fma(-high, y.high, x.high) + (x.low - high * y.low);
    return WideFloat({high, remainder / y.high}, a.exponent_ - b.exponent_);
  }

  [[gnu::noinline]] friend KERNELGATE_DEVICE WideFloat square_root(WideFloat a) {
    const int even = a.exponent_ & ~1;
    const Compensated<F> x = a.in_units_of(even);
    const F high = std::sqrt(x.high);
    return WideFloat({high, (std::fma(-high, high, x.high) + x.low) / (2 * high)}, even / 2);
  }

  friend KERNELGATE_DEVICE bool operator<=(WideFloat a, WideFloat b) {
    const bool finite = std::isfinite(a.fraction_.high) && std::isfinite(b.fraction_.high);
    return finite ? (a - b).fraction_.high <= 0 : a.fraction_.high <= b.fraction_.high;
  }
  friend KERNELGATE_DEVICE bool is_zero(WideFloat a) { return a.fraction_.high == 0; }
  friend KERNELGATE_DEVICE bool is_positive(WideFloat a) { return a.fraction_.high > 0; }

 private:
  /// Below that of any number, so that adding a zero shifts no bit out.
  static constexpr int kNoExponent = -(1 << 20);

  KERNELGATE_DEVICE Compensated<F> in_units_of(int exponent) const {
    const int shift = exponent_ - exponent;
    return {std::ldexp(fraction_.high, shift), std::ldexp(fraction_.low, shift)};
  }

  Compensated<F> fraction_;
  int exponent_ = 0;
  /// So that every byte that a shuffle or a copy moves has a value.
  [[maybe_unused]] int padding_ = 0;
};

// Where double is wide enough, it stands in for a WideFloat.

KERNELGATE_DEVICE inline double square_root(double a) {
  return std::sqrt(a);
}
KERNELGATE_DEVICE inline bool is_zero(double a) {
  return a == 0;
}
KERNELGATE_DEVICE inline bool is_positive(double a) {
  return a > 0;
}

/// Whether C holds `value` with its full precision.
template <class C, class Wide>
KERNELGATE_DEVICE bool fits(Wide value) {
  const C size = std::abs(static_cast<C>(value));
  return is_zero(value) ||
         (size >= std::numeric_limits<C>::min() && size <= std::numeric_limits<C>::max());
}

/// Two sums that one pass over the data feeds.
template <class Value>
struct Pair {
  Value first;
  Value second;

  friend KERNELGATE_DEVICE Pair operator+(const Pair& a, const Pair& b) {
    return {a.first + b.first, a.second + b.second};
  }
};

}  // namespace kernelgate
