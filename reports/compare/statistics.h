// How noisy times become a verdict. docs/ci.md gives the reasons.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reports/model/results.h"

namespace kernelgate::reports {

/// The smallest change of time that counts, unless the user gives another.
inline constexpr double kMinimumEffect = 0.05;

/// The chance that any interval of one comparison misses its ratio. Each case gets an equal part.
inline constexpr double kRisk = 0.05;

double median(std::vector<double> values);

/// An estimate of the standard deviation that outliers do not move.
double spread(std::vector<double> values);

/// Estimates it from the distances between values, which works even if half of them have moved
/// together. It needs at least two values.
double pairwise_spread(std::span<const double> values);

/// The median, and two of the ratios that enclose the true one but for `risk`, whatever their
/// distribution. Nothing if they are too few for that.
std::optional<Estimate> estimate_median(std::vector<double> ratios, double risk);

/// How many estimated standard deviations an error exceeds, either way, with the chance `risk`.
/// The estimate is spread() of so many `values`.
double deviations_for(double risk, std::size_t values);

/// `slower` and `faster` need the whole `effect` and an interval without 1. `same` needs an
/// interval without that effect.
SpeedVerdict speed_verdict_of(const Estimate& time, double effect);

/// Whether a case's error, as a share of its limit or as the K that it needs, has grown by more
/// than another order of the same operations would explain.
bool limit_used_has_grown(double before, double after);
bool k_has_grown(double before, double after);

}  // namespace kernelgate::reports
