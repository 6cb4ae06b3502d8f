#include "reports/compare/statistics.h"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>

namespace kernelgate::reports {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

double spread(std::vector<double> values) {
  // The median distance from the median of a normal distribution, in standard deviations.
  constexpr double kUpperQuartile = 0.6745;
  const double centre = median(values);
  for (double& value : values) {
    value = std::abs(value - centre);
  }
  return median(std::move(values)) / kUpperQuartile;
}

double pairwise_spread(std::span<const double> values) {
  // The lower quartile of the distance between two normal values, in standard deviations.
  constexpr double kLowerQuartile = 0.4506;
  constexpr std::size_t kMostValues = 1000;
  const std::size_t stride = 1 + values.size() / kMostValues;
  std::vector<double> distances;
  for (std::size_t a = 0; a < values.size(); a += stride) {
    for (std::size_t b = 0; b < a; b += stride) {
      distances.push_back(std::abs(values[a] - values[b]));
    }
  }
  std::ranges::sort(distances);
  return distances.at(distances.size() / 4) / kLowerQuartile;
}

std::optional<Estimate> estimate_median(std::vector<double> ratios, double risk) {
  // Each ratio is below the true median with the chance ½. So is ratios[rank], unless at most
  // `rank` of them are.
  const boost::math::binomial below(static_cast<double>(ratios.size()), 0.5);
  if (cdf(below, 0) > risk / 2) return std::nullopt;
  const auto rank = static_cast<std::size_t>(quantile(below, risk / 2));
  std::ranges::sort(ratios);
  return Estimate{median(ratios), ratios[rank], ratios[ratios.size() - 1 - rank]};
}

double deviations_for(double risk, std::size_t values) {
  // spread() is as precise as the standard deviation of this share of the values would be.
  constexpr double kEfficiency = 0.37;
  const boost::math::students_t error(std::max(1.0, kEfficiency * static_cast<double>(values)));
  return quantile(complement(error, risk / 2));
}

SpeedVerdict speed_verdict_of(const Estimate& time, double effect) {
  const double more = 1 + effect;
  if (time.ratio >= more && time.low > 1) return SpeedVerdict::slower;
  if (time.ratio <= 1 / more && time.high < 1) return SpeedVerdict::faster;
  return time.low > 1 / more && time.high < more ? SpeedVerdict::same : SpeedVerdict::inconclusive;
}

bool limit_used_has_grown(double before, double after) {
  return after > 2 * before + 0.25;
}

bool k_has_grown(double before, double after) {
  // Sound kernels need up to this much on ordinary data.
  return after > 2 * before + 4;
}

}  // namespace kernelgate::reports
