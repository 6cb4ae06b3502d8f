// The sampled limit's tests, on errors whose distribution is known.
#include "verify/judge/sampled_limit.h"

#include <gmock/gmock.h>

#include <random>

namespace kernelgate::testing {
namespace {

using reference::Deviations;

/// Errors that are normal, with a share of their variance common to all elements or along their
/// values. The kernel is one more run, so it is as large as the model allows.
struct KnownErrors {
  /// Of a group that has so many elements, if the kernel's errors are `times` as large.
  verify::ErrorGroup draw(int elements, double shared, double times = 1) {
    std::array<double, Deviations::kRuns> common;
    std::ranges::generate(common, [this] { return normal(random); });
    verify::ErrorGroup group;
    for (int element = 0; element < elements; ++element) {
      const double value = element % 2 == 0 ? 100 : -100;
      Deviations runs;
      for (int run = 0; run < Deviations::kRuns; ++run) {
        runs[run] = static_cast<float>(std::sqrt(shared) * common[run] * value / 100 +
                                       std::sqrt(1 - shared) * normal(random));
      }
      const double error = times * runs[0];
      runs[0] = 0;
      const double expected = std::sqrt(verify::expected_variance(runs, 0));
      group += verify::ErrorGroup(error / expected, value / expected, runs * (1 / expected));
    }
    return group;
  }

  std::mt19937 random{1};
  std::normal_distribution<double> normal;
};

TEST(SampledLimit, FalseAlarmsAreNoCommonerThanTheThresholdsSay) {
  // The gate's own chance is too small to measure, and only this number differs.
  constexpr double kChance = 0.01;
  constexpr int kDraws = 1500;
  const verify::Rarity rarity(kChance);
  KnownErrors errors;
  for (const int elements : {1, 4, 48}) {
    for (const double shared : {0.0, 0.2, 1.0}) {
      int by_size = 0;
      int by_slope = 0;
      for (int draw = 0; draw < kDraws; ++draw) {
        const verify::ErrorGroup group = errors.draw(elements, shared);
        by_size += group.size_used(rarity) > 1 ? 1 : 0;
        by_slope += group.slope_used(rarity, 0) > 1 ? 1 : 0;
      }
      EXPECT_LE(by_size, kChance * kDraws) << elements << " elements that share " << shared;
      EXPECT_LE(by_slope, kChance * kDraws) << elements << " elements that share " << shared;
    }
  }
}

TEST(SampledLimit, ManyIndependentElementsShowErrorsThatAreHalfAsLargeAgain) {
  const verify::Rarity rarity(1e-8);
  KnownErrors errors;
  EXPECT_LT(errors.draw(1 << 16, 0).size_used(rarity), 1);
  EXPECT_GT(errors.draw(1 << 16, 0, 1.5).size_used(rarity), 1);
}

}  // namespace
}  // namespace kernelgate::testing
