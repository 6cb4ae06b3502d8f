// Times are cut into the runs of one level that leave the least squared error, at a price for each
// cut that noise alone seldom pays.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "reports/compare/statistics.h"
#include "reports/history/trend.h"

namespace kernelgate::reports {
namespace {

/// A shorter run of slow commits is taken for a bad moment of the machine, and not for a step.
constexpr std::size_t kShortestLevel = 3;

/// Noise on its own, which a step does not inflate as it does the spread of the values.
double noise_of(const std::vector<double>& logs) {
  // Times that were rounded, or made up, can have none at all.
  constexpr double kLeast = 0.002;
  std::vector<double> differences(logs.size() - 1);
  std::transform(logs.begin() + 1, logs.end(), logs.begin(), differences.begin(), std::minus());
  return std::max(spread(differences) / std::numbers::sqrt2, kLeast);
}

/// A running median keeps the edge of a step, and a spike lies far from it.
bool is_spike(const std::vector<double>& logs, std::size_t index, double noise) {
  constexpr std::size_t kWindow = 2 * kShortestLevel - 1;
  const auto first =
      logs.begin() + std::min(index - std::min(index, kWindow / 2), logs.size() - kWindow);
  return std::abs(logs[index] - median({first, first + kWindow})) > 4 * noise;
}

/// Spikes are left out of it.
class Levels {
 public:
  Levels(const std::vector<double>& logs, double noise) {
    for (std::size_t index = 0; index < logs.size(); ++index) {
      const double weight = is_spike(logs, index, noise) ? 0 : 1;
      sums_.push_back(sums_.back() + weight * (logs[index] - logs.front()) / noise);
      counts_.push_back(counts_.back() + weight);
    }
  }

  /// The squared error, in variances, that one level for points [from, to) takes away.
  double gain(std::size_t from, std::size_t to) const {
    const double sum = sums_[to] - sums_[from];
    return sum * sum / std::max(counts_[to] - counts_[from], 1.0);
  }

  /// The start of each level, and the end of the last.
  std::vector<std::size_t> best_cuts(double price) const {
    std::vector<double> best(sums_.size(), -std::numeric_limits<double>::infinity());
    std::vector<std::size_t> last_cut(sums_.size());
    best[0] = 0;
    for (std::size_t to = kShortestLevel; to < sums_.size(); ++to) {
      for (std::size_t from = 0; from + kShortestLevel <= to; ++from) {
        const double total = best[from] + gain(from, to) - price;
        if (total > best[to]) std::tie(best[to], last_cut[to]) = std::pair(total, from);
      }
    }
    std::vector<std::size_t> cuts{sums_.size() - 1};
    while (cuts.front() > 0) {
      cuts.insert(cuts.begin(), last_cut[cuts.front()]);
    }
    return cuts;
  }

 private:
  std::vector<double> sums_{0};
  std::vector<double> counts_{0};
};

Point level_of(std::span<const Point> points) {
  const auto median_of = [points](double Point::* member) {
    std::vector<double> values(points.size());
    std::ranges::transform(points, values.begin(), member);
    return median(values);
  };
  return {{}, median_of(&Point::value), median_of(&Point::roofline_fraction)};
}

Step step_at(std::span<const Point> points, const Levels& levels, std::size_t from, std::size_t at,
             std::size_t to) {
  Step step{at, at, at, level_of(points.subspan(from, at - from)),
            level_of(points.subspan(at, to - at))};
  // Another place that is at least a twentieth as likely.
  const double slack = 2 * std::log(20.0);
  const auto gain_at = [&](std::size_t cut) {
    return levels.gain(from, cut) + levels.gain(cut, to);
  };
  for (std::size_t cut = from + 1; cut < to; ++cut) {
    if (gain_at(cut) < gain_at(at) - slack) continue;
    step.earliest = std::min(step.earliest, cut);
    step.latest = std::max(step.latest, cut);
  }
  return step;
}

std::vector<Step> noisy_steps(const std::vector<Point>& points, double effect, double risk) {
  if (points.size() < 2 * kShortestLevel) return {};
  std::vector<double> logs(points.size());
  std::ranges::transform(points, logs.begin(),
                         [](const Point& point) { return std::log(point.value); });
  const double noise = noise_of(logs);
  const Levels levels(logs, noise);
  const double deviations = deviations_for(risk / static_cast<double>(logs.size()), logs.size());
  std::vector<std::size_t> cuts = levels.best_cuts(deviations * deviations);
  for (;;) {
    std::vector<Step> steps;
    for (std::size_t cut = 1; cut + 1 < cuts.size(); ++cut) {
      steps.push_back(step_at(points, levels, cuts[cut - 1], cuts[cut], cuts[cut + 1]));
    }
    const auto size_of = [](const Step& step) {
      return std::abs(std::log(step.after.value / step.before.value));
    };
    const auto smallest = std::ranges::min_element(steps, {}, size_of);
    if (smallest == steps.end() || size_of(*smallest) >= std::log1p(effect)) return steps;
    std::erase(cuts, smallest->at);
  }
}

bool has_grown(Metric metric, double before, double after) {
  if (metric == Metric::limit_used) return limit_used_has_grown(before, after);
  return metric == Metric::k_needed ? k_has_grown(before, after) : after > before;
}

std::vector<Step> exact_steps(const std::vector<Point>& points, Metric metric) {
  std::vector<Step> steps;
  for (std::size_t at = 1; at < points.size(); ++at) {
    const auto [low, high] = std::minmax(points[at - 1].value, points[at].value);
    if (has_grown(metric, low, high)) steps.push_back({at, at, at, points[at - 1], points[at]});
  }
  return steps;
}

}  // namespace

void find_steps(std::vector<Trend>& trends, double effect) {
  const auto is_time = [](const Trend& trend) { return trend.series.metric == Metric::seconds; };
  const auto times = static_cast<double>(std::ranges::count_if(trends, is_time));
  for (Trend& trend : trends) {
    trend.steps = is_time(trend) ? noisy_steps(trend.points, effect, kRisk / times)
                                 : exact_steps(trend.points, trend.series.metric);
  }
}

}  // namespace kernelgate::reports
