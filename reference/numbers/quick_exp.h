#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

namespace kernelgate::reference {

/// e^x within 10^-12, relatively, in steps that a compiler can put in vectors.
inline double quick_exp(double x) {
  constexpr double kReach = 750;
  // Adding this leaves the nearest integer in the low bits, with an exponent's bias added.
  constexpr double kShift = 0x1.8p52 + 1023;
  const double above = x < -kReach ? -kReach : x;
  // The result is squared at the end, and that step overflows and underflows as e^x does.
  const double half = (above > kReach ? kReach : above) / 2;
  const double shifted = half * std::numbers::log2e + kShift;
  const double r = half - (shifted - kShift) * std::numbers::ln2;
  // Taylor's series, in pairs of terms so that its chain of steps is short.
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
  const double middle = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
  const double high = (1.0 / 40320 + r * (1.0 / 362880)) + r2 * (1.0 / 3628800);
  const double root = (low + r4 * (middle + r4 * high)) *
                      std::bit_cast<double>(std::bit_cast<std::uint64_t>(shifted) << 52);
  return root * root;
}

}  // namespace kernelgate::reference
