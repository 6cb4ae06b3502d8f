#pragma once

#include <algorithm>
#include <cmath>

namespace kernelgate::verify {

/// The chance that a sound generator fails one test of its masks. A run has far fewer than a
/// million.
inline constexpr double kFalseAlarm = 1e-12;

/// Whether `rate` could be the share of successes among so many independent trials, by Chernoff's
/// bound. The contract lets a generator's chance be off by 2^-23, for each draw in a trial.
inline bool fits_chance(double rate, double trials, double chance, int draws_per_trial = 1) {
  const double slack = draws_per_trial * 0x1p-23;
  const double nearest = std::clamp(rate, chance - slack, chance + slack);
  const auto surprise = [](double seen, double expected) {
    return seen > 0 ? seen * std::log(seen / expected) : 0;
  };
  return trials * (surprise(rate, nearest) + surprise(1 - rate, 1 - nearest)) <=
         std::log(2 / kFalseAlarm);
}

}  // namespace kernelgate::verify
