#pragma once

#include <algorithm>
#include <cmath>

namespace kernelgate::verify {

/// The chance that a sound generator fails one test of its masks. A run has far fewer than a
/// million.
inline constexpr double kFalseAlarm = 1e-12;

/// Whether `rate` could be the share of successes among so many independent trials, by Chernoff's
/// bound. The contract lets a generator's chance be off by 2^-23, and so that of a pair by 2^-22.
inline bool fits_chance(double rate, double trials, double chance) {
  const double nearest = std::clamp(rate, chance - 0x1p-22, chance + 0x1p-22);
  const auto surprise = [](double seen, double expected) {
    return seen > 0 ? seen * std::log(seen / expected) : 0;
  };
  return trials * (surprise(rate, nearest) + surprise(1 - rate, 1 - nearest)) <=
         std::log(2 / kFalseAlarm);
}

}  // namespace kernelgate::verify
