#pragma once

#include <array>
#include <compare>
#include <cstddef>

#include "reference/numbers/formats.h"

namespace kernelgate::reference {

/// Boost.Multiprecision's binary float of 50 decimal digits, with infinities and NaN. The number
/// is held as bytes so that only two files pay for Boost's headers.
class Precise {
 public:
  Precise(Extended value = 0);

  friend Precise operator+(const Precise& a, const Precise& b);
  friend Precise operator-(const Precise& a, const Precise& b);
  friend Precise operator*(const Precise& a, const Precise& b);
  friend Precise operator/(const Precise& a, const Precise& b);
  friend Precise operator-(const Precise& value) { return value * Precise(-1); }
  friend Precise square_root(const Precise& value);
  friend std::partial_ordering operator<=>(const Precise& a, const Precise& b);

  /// Rounds to odd, so that rounding the result to any element type rounds `value` correctly.
  friend Extended to_extended(const Precise& value);

  /// Boost's own number, for the files that compute with it.
  struct Boost;
  explicit Precise(const Boost& number);

 private:
  std::array<std::byte, 64> bytes_;
};

Precise exp(const Precise& x);
Precise expm1(const Precise& x);
Precise log(const Precise& x);
Precise log1p(const Precise& x);
Precise pow(const Precise& base, const Precise& exponent);
Precise tanh(const Precise& x);
Precise erf(const Precise& x);
Precise erfc(const Precise& x);
Precise sin(const Precise& x);
Precise cos(const Precise& x);
Precise tan(const Precise& x);
Precise asin(const Precise& x);
Precise acos(const Precise& x);
Precise atan(const Precise& x);

}  // namespace kernelgate::reference
