// Scalar arithmetic in a type wide enough that nothing made from a few values of C overflows or
// underflows. Kernels use it for per-row constants, and for their rare slow paths.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "kernels/core/compensated.h"
#include "kernels/core/float_kernels.h"
#include "kernels/core/to_nearest.h"

namespace kernelgate::cpu {

static_assert(std::numeric_limits<long double>::digits >= 64 &&
              std::numeric_limits<long double>::max_exponent >= 16384);

template <class T>
using Wide = std::conditional_t<std::is_same_v<T, double>, long double, double>;

template <class T>
Wide<T> widen(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else {
    return to_float(value);
  }
}

template <class T>
T narrow(Wide<T> value) {
  return to_nearest<T>(value);
}

template <class C>
Compensated<C> compensated(Wide<C> value) {
  const auto high = static_cast<C>(value);
  return {high, static_cast<C>(value - high)};
}

/// Whether C holds `value` with its full precision.
template <class C>
bool fits(Wide<C> value) {
  return value == 0 || std::isnormal(static_cast<C>(value));
}

/// A sum whose error does not grow with the number of terms. Infinities and NaN pass through.
template <class C>
class WideSum {
 public:
  void add(Wide<C> term) {
    const Wide<C> sum = high_ + term;
    low_ += std::abs(high_) >= std::abs(term) ? (high_ - sum) + term : (term - sum) + high_;
    high_ = sum;
  }
  Wide<C> value() const { return std::isfinite(high_) ? high_ + low_ : high_; }

 private:
  Wide<C> high_ = 0;
  Wide<C> low_ = 0;
};

}  // namespace kernelgate::cpu
