// The tests that the sampled limit applies to some elements of an output together.
// docs/accuracy.md derives the thresholds.
#pragma once

#include <cstdint>

#include "reference/sampling/deviations.h"

namespace kernelgate::verify {

using reference::Deviations;

/// How unlikely a sound kernel's result must be for one test to fail it.
struct Rarity {
  explicit Rarity(double chance);

  /// The squares of the two-sided quantiles of a normal variable, and of one whose variance is
  /// estimated from the noisy runs.
  double normal;
  double student;
};

/// The variance of a sound kernel's error in an element, or a little more. It is not finite if
/// nothing is known. The last rounding is off by at most `rounding`.
double expected_variance(const Deviations& deviations, double rounding);

/// Sums over some elements. All that they add up is in units of each element's expected error.
class ErrorGroup {
 public:
  ErrorGroup() = default;
  /// Of one element.
  ErrorGroup(double error, double value, const Deviations& deviations);
  ErrorGroup& operator+=(const ErrorGroup& other);

  bool is_empty() const { return count_ == 0; }
  double mean_square() const { return squares_ / count_; }
  /// The relative error, common to the elements, that explains most of their errors.
  double slope() const { return along_values_ / value_squares_; }
  /// The mean square that the slope leaves.
  double residual() const { return mean_square() - slope() * along_values_ / count_; }
  /// The size of the errors beside that of the values.
  double relative_error() const { return std::sqrt(squares_ / value_squares_); }

  /// The root mean square of the errors over its limit.
  double size_used(const Rarity& rarity) const;

  struct Range {
    double low;
    double high;
  };
  /// Where a sound kernel's slope lies, if it may also have a common factor that is off by
  /// `factor`.
  Range slopes(const Rarity& rarity, double factor) const;
  /// The slope over its limit.
  double slope_used(const Rarity& rarity, double factor) const;

 private:
  double count_ = 0;
  double squares_ = 0;
  double along_values_ = 0;
  double value_squares_ = 0;
  /// For each noisy run, its inner product with the next one. Large ones show that the elements'
  /// errors are not independent.
  Deviations between_runs_ = {};
  Deviations runs_along_values_ = {};
};

}  // namespace kernelgate::verify
