#include "verify/judge/error_group.h"

#include <algorithm>
#include <span>

namespace kernelgate::verify {
namespace {

constexpr double kNoisyRuns = Deviations::kNoisyRuns;
/// With this divisor for the runs' squares, a sound error's square is 1 on average in their units.
constexpr double kDivisor = kNoisyRuns - 2;

}  // namespace

Rarity::Rarity(double chance)
    : normal(-2 * std::log(chance)), student(kDivisor * (std::pow(chance, -2 / kNoisyRuns) - 1)) {}

double expected_variance(const Deviations& deviations, double rounding) {
  // The runs are in f32, and a kernel may flush what is near the end of that.
  constexpr double kLeastError = 0x1p-112;
  const double all = deviations.sum_of_squares();
  const double biased = static_cast<double>(deviations[0]) * deviations[0];
  if (!std::isfinite(all)) return all;
  return std::max(
      {(all - biased) / kDivisor, biased, rounding * rounding / 3, kLeastError * kLeastError});
}

ErrorGroup::ErrorGroup(double error, double value, const Deviations& deviations)
    : count_(1),
      squares_(error * error),
      along_values_(error * value),
      value_squares_(value * value),
      runs_along_values_(deviations * value) {
  Deviations next = deviations;
  std::copy(deviations.runs.begin() + 1, deviations.runs.end(), next.runs.begin());
  next[0] = 0;
  next.runs.back() = deviations[1];
  between_runs_ = deviations * next;
}

ErrorGroup& ErrorGroup::operator+=(const ErrorGroup& other) {
  count_ += other.count_;
  squares_ += other.squares_;
  along_values_ += other.along_values_;
  value_squares_ += other.value_squares_;
  between_runs_ += other.between_runs_;
  runs_along_values_ += other.runs_along_values_;
  return *this;
}

double ErrorGroup::size_used(const Rarity& rarity) const {
  if (is_empty()) return 0;
  // One over the degrees of freedom, and the part of that which comes from shared errors.
  const double scale = kNoisyRuns / kDivisor / count_;
  const double seen = between_runs_.sum_of_squares() / kNoisyRuns * scale * scale;
  const double spread = std::sqrt(std::clamp(seen, 1 / count_, 1.0));
  const double shared = std::sqrt(std::max(spread * spread - 1 / count_, 0.0));
  const double most = 1 + (std::sqrt(2 * rarity.normal) + rarity.normal) * spread +
                      (rarity.student - rarity.normal) * std::max(shared, 1 / count_);
  return std::sqrt(mean_square() / most);
}

ErrorGroup::Range ErrorGroup::slopes(const Rarity& rarity, double factor) const {
  const std::span noisy = std::span(runs_along_values_.runs).subspan(1);
  double mean = 0;
  for (const float sum : noisy) {
    mean += sum / kNoisyRuns;
  }
  double squares = 0;
  for (const float sum : noisy) {
    squares += (sum - mean) * (sum - mean);
  }
  const double reach = std::sqrt(
      std::max(rarity.student * squares / (kDivisor - 1), rarity.normal * value_squares_));
  const auto [low, high] = std::minmax({0.0, mean, static_cast<double>(runs_along_values_[0])});
  return {(low - reach) / value_squares_ - factor, (high + reach) / value_squares_ + factor};
}

double ErrorGroup::slope_used(const Rarity& rarity, double factor) const {
  if (!(value_squares_ > 0)) return 0;
  const auto [low, high] = slopes(rarity, factor);
  return std::max(slope() / low, slope() / high);
}

}  // namespace kernelgate::verify
