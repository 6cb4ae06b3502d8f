// Numbers wider than the compute type C. For f32 both are double. A GPU has nothing above double,
// so for f64 they are built from pairs of doubles.
//
//   Sum<C>    twice the precision, so that a sum's error does not grow with its length
//   Wide<C>   also a range that nothing made from a few values of C can leave
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "kernels/cuda/platform.cuh"

namespace KERNELGATE_CUDA {

/// high + low. `low` means nothing once `high` is not finite.
struct DoubleDouble {
  double high = 0;
  double low = 0;
};

/// Knuth's two-sum, which is exact for finite values in any order of size.
__device__ inline DoubleDouble two_sum(double a, double b) {
  const double sum = a + b;
  const double added = sum - a;
  return {sum, (a - (sum - added)) + (b - added)};
}

/// It gives the same bits in either order, as a butterfly of shuffles needs.
__device__ inline DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble sum = two_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

/// A DoubleDouble near 1, times a power of two. Zeros, infinities and NaN behave as a double's do.
/// Its operations are long and rare, so they are calls.
class WideDouble {
 public:
  __device__ WideDouble(double value = 0) : WideDouble(DoubleDouble{value}) {}

  __device__ explicit WideDouble(DoubleDouble value, int exponent = 0) {
    const bool has_low = std::isfinite(value.high) && std::isfinite(value.low) && value.low != 0;
    value = has_low ? two_sum(value.high, value.low) : DoubleDouble{value.high};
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

  __device__ explicit operator double() const { return std::ldexp(fraction_.high, exponent_); }

  [[gnu::noinline]] friend __device__ WideDouble operator+(WideDouble a, WideDouble b) {
    const int exponent = a.exponent_ > b.exponent_ ? a.exponent_ : b.exponent_;
    return WideDouble(a.in_units_of(exponent) + b.in_units_of(exponent), exponent);
  }

  friend __device__ WideDouble operator-(WideDouble a) {
    a.fraction_ = {-a.fraction_.high, -a.fraction_.low};
    return a;
  }
  friend __device__ WideDouble operator-(WideDouble a, WideDouble b) { return a + -b; }

  [[gnu::noinline]] friend __device__ WideDouble operator*(WideDouble a, WideDouble b) {
    const DoubleDouble x = a.fraction_;
    const DoubleDouble y = b.fraction_;
    const double high = x.high * y.high;
    const double low = std::fma(x.high, y.high, -high) + (x.high * y.low + x.low * y.high);
    return WideDouble({high, low}, a.exponent_ + b.exponent_);
  }

  [[gnu::noinline]] friend __device__ WideDouble operator/(WideDouble a, WideDouble b) {
    const DoubleDouble x = a.fraction_;
    const DoubleDouble y = b.fraction_;
    const double high = x.high / y.high;
    const double remainder = std::fma(-high, y.high, x.high) + (x.low - high * y.low);
    return WideDouble({high, remainder / y.high}, a.exponent_ - b.exponent_);
  }

  [[gnu::noinline]] friend __device__ WideDouble square_root(WideDouble a) {
    const int even = a.exponent_ & ~1;
    const DoubleDouble x = a.in_units_of(even);
    const double high = std::sqrt(x.high);
    return WideDouble({high, (std::fma(-high, high, x.high) + x.low) / (2 * high)}, even / 2);
  }

  friend __device__ bool operator<=(WideDouble a, WideDouble b) {
    const bool finite = std::isfinite(a.fraction_.high) && std::isfinite(b.fraction_.high);
    return finite ? (a - b).fraction_.high <= 0 : a.fraction_.high <= b.fraction_.high;
  }
  friend __device__ bool is_zero(WideDouble a) { return a.fraction_.high == 0; }
  friend __device__ bool is_positive(WideDouble a) { return a.fraction_.high > 0; }

 private:
  /// Below that of any number, so that adding a zero shifts no bit out.
  static constexpr int kNoExponent = -(1 << 20);

  __device__ DoubleDouble in_units_of(int exponent) const {
    const int shift = exponent_ - exponent;
    return {std::ldexp(fraction_.high, shift), std::ldexp(fraction_.low, shift)};
  }

  DoubleDouble fraction_;
  int exponent_ = 0;
  /// So that every byte that a shuffle or a store moves has a value.
  [[maybe_unused]] int padding_ = 0;
};

__device__ inline double square_root(double a) {
  return std::sqrt(a);
}
__device__ inline bool is_zero(double a) {
  return a == 0;
}
__device__ inline bool is_positive(double a) {
  return a > 0;
}

template <class C>
using Sum = std::conditional_t<std::is_same_v<C, double>, DoubleDouble, double>;
template <class C>
using Wide = std::conditional_t<std::is_same_v<C, double>, WideDouble, double>;

/// Whether C holds `value` with its full precision.
template <class C>
__device__ bool fits(Wide<C> value) {
  const C size = std::abs(static_cast<C>(value));
  return is_zero(value) ||
         (size >= std::numeric_limits<C>::min() && size <= std::numeric_limits<C>::max());
}

}  // namespace KERNELGATE_CUDA
