// Arithmetic that every sound kernel does exactly. Before a step, such as a quantiser's rounding,
// it turns a tie that may go either way into one that has a right answer.
#pragma once

#include "reference/graph/bounded.h"
#include "reference/graph/graph.h"

namespace kernelgate::reference {

/// Whether `x` has at most `kBits` significant bits, by Veltkamp's splitting.
template <int kBits, class Number>
bool fits_bits(Number x) {
  constexpr auto kSplitter =
      static_cast<Number>(std::uint64_t{1} << (std::numeric_limits<Number>::digits - kBits)) + 1;
  const Number scaled = x * kSplitter;
  return scaled - (scaled - x) == x;
}

/// Whether `primitive`, from `add` to `power`, gives `result` without any error. The three values
/// must have at most 12 bits. f32 holds the product of two such, so a kernel that rearranges the
/// step is exact too.
template <class Real>
bool is_exact_arithmetic(Primitive primitive, const Bounded<Real>& a, const Bounded<Real>& b,
                         const Bounded<Real>& result) {
  using Number = Size<Real>;
  const auto is_short = [](Number x) {
    return x == 0 || (std::abs(x) > 0x1p-60 && std::abs(x) < 0x1p60 && fits_bits<12>(x));
  };
  const auto is_power_of_two = [](Number x) {
    return std::abs(x) == std::exp2(std::logb(x)) && x != 0;
  };
  if (a.error() + b.error() > 0) return false;
  if (!is_short(a.near()) || !is_short(b.near()) || !is_short(result.near())) return false;
  if (primitive == Primitive::power) return a.near() == 2 && b.near() == std::trunc(b.near());
  if (primitive != Primitive::divide || is_power_of_two(b.near())) return true;
  // A scale such as amax / 6. A kernel may multiply by the reciprocal instead.
  const float by_reciprocal = static_cast<float>(a.near()) * (1 / static_cast<float>(b.near()));
  return is_power_of_two(result.near()) && by_reciprocal == result.near();
}

/// For each node, whether a step depends on it with no sum or function in between.
std::vector<bool> nodes_before_steps(const Graph& graph);

}  // namespace kernelgate::reference
