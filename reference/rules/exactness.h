// Arithmetic that every sound kernel does exactly. Before a step, such as a quantiser's rounding,
// it turns a tie that may go either way into one that has a right answer.
#pragma once

#include "reference/rules/bounded.h"

namespace kernelgate::reference {

/// Whether `x` has at most `kBits` significant bits, by Veltkamp's splitting.
template <int kBits, class Number>
bool fits_bits(Number x) {
  constexpr auto kSplitter =
      static_cast<Number>(std::uint64_t{1} << (std::numeric_limits<Number>::digits - kBits)) + 1;
  const Number scaled = x * kSplitter;
  return scaled - (scaled - x) == x;
}

/// Whether a step may be exact: its operands are, and the three values have at most 12 bits. f32
/// holds the product of two such, so a kernel that rearranges the step is exact too.
template <class Real>
bool are_short(const Bounded<Real>& a, const Bounded<Real>& b, const Bounded<Real>& result) {
  const auto is_short = [](Magnitude<Real> x) {
    return x == 0 || (std::abs(x) > 0x1p-60 && std::abs(x) < 0x1p60 && fits_bits<12>(x));
  };
  return a.error() + b.error() == 0 && is_short(a.near()) && is_short(b.near()) &&
         is_short(result.near());
}

/// What else a step on short values needs to be exact.
using ExactnessTest = bool (*)(Extended a, Extended b, Extended result);

inline bool is_power_of_two(Extended x) {
  return std::abs(x) == std::exp2(std::logb(x)) && x != 0;
}

inline bool is_exact_quotient(Extended a, Extended b, Extended result) {
  // A scale such as amax / 6. A kernel may multiply by the reciprocal instead.
  const float by_reciprocal = static_cast<float>(a) * (1 / static_cast<float>(b));
  return is_power_of_two(b) || (is_power_of_two(result) && by_reciprocal == result);
}

inline bool is_exact_power(Extended base, Extended exponent, Extended /*result*/) {
  return base == 2 && exponent == std::trunc(exponent);
}

}  // namespace kernelgate::reference
