#include "kernels/core/wide_float.h"

#include <gtest/gtest.h>

#include <random>

#include "reference/numbers/precise.h"

namespace kernelgate::testing {
namespace {

using reference::Precise;
using WideDouble = WideFloat<double>;

/// Its terms leave the range of double, and the subtraction cancels their first 30 bits.
template <class Number>
Number hard_formula(double a, double b, double c) {
  const Number near = Number(a) * Number(1 + 0x1p-30);
  return square_root((near * near - Number(a) * Number(a)) / (Number(b) * Number(b))) *
         (Number(b) / Number(a)) * Number(c);
}

TEST(WideFloat, HasThePrecisionAndTheRangeThatDoubleLacks) {
  std::mt19937_64 random(1);
  const auto any_size = [&random] {
    const double fraction = 1 + static_cast<double>(random() >> 12) * 0x1p-52;
    return std::ldexp(fraction, static_cast<int>(random() % 1900) - 950);
  };
  int misses_in_double = 0;
  for (int trial = 0; trial < 500; ++trial) {
    const double a = any_size();
    const double b = any_size();
    const double c = any_size();
    const auto exact = static_cast<double>(to_extended(hard_formula<Precise>(a, b, c)));
    EXPECT_EQ(static_cast<double>(hard_formula<WideDouble>(a, b, c)), exact) << trial;
    misses_in_double += hard_formula<double>(a, b, c) == exact ? 0 : 1;
  }
  EXPECT_GT(misses_in_double, 490);
}

TEST(WideFloat, TreatsZerosInfinitiesAndNanAsDoubleDoes) {
  constexpr double kInfiniteFloat = std::numeric_limits<double>::infinity();
  const std::array values{0.0, 1.5, -1.5, kInfiniteFloat, -kInfiniteFloat, std::nan("")};
  const auto same = [](WideDouble wide, double plain) {
    return std::isnan(plain) ? std::isnan(static_cast<double>(wide))
                             : static_cast<double>(wide) == plain;
  };
  for (const double a : values) {
    EXPECT_TRUE(same(square_root(WideDouble(a)), std::sqrt(a))) << a;
    for (const double b : values) {
      EXPECT_TRUE(same(WideDouble(a) + b, a + b)) << a << " + " << b;
      EXPECT_TRUE(same(WideDouble(a) * b, a * b)) << a << " * " << b;
      EXPECT_TRUE(same(WideDouble(a) / b, a / b)) << a << " / " << b;
      EXPECT_EQ(WideDouble(a) <= b, a <= b) << a << " <= " << b;
    }
  }
}

}  // namespace
}  // namespace kernelgate::testing
