#pragma once

#include <array>
#include <compare>
#include <cstddef>

#include "reference/numbers/formats.h"

namespace kernelgate::reference {

/// Boost.Multiprecision's binary float of 50 decimal digits, with infinities and NaN. The number
/// is held as bytes so that only precise.cc pays for Boost's headers.
class Precise {
 public:
  Precise(Extended value = 0);

  friend Precise operator+(const Precise& a, const Precise& b);
  friend Precise operator-(const Precise& a, const Precise& b);
  friend Precise operator*(const Precise& a, const Precise& b);
  friend Precise operator/(const Precise& a, const Precise& b);
  friend Precise square_root(const Precise& value);
  friend std::partial_ordering operator<=>(const Precise& a, const Precise& b);

  /// Rounds to odd, so that rounding the result to any element type rounds `value` correctly.
  friend Extended to_extended(const Precise& value);

 private:
  struct Boost;
  explicit Precise(const Boost& number);

  std::array<std::byte, 64> bytes_;
};

}  // namespace kernelgate::reference
