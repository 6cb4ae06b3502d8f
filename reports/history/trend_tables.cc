#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/compare/statistics.h"
#include "reports/history/trend.h"

namespace kernelgate::reports {
namespace {

bool is_of_one_case(const Series& series) {
  return series.metric == Metric::seconds || series.metric == Metric::dma_bytes;
}

std::string figure(Metric metric, double value) {
  if (metric == Metric::seconds) return duration(value);
  const bool is_count = metric == Metric::dma_bytes || metric == Metric::failures;
  return is_count ? fmt::format("{:.0f}", value) : share(value);
}

/// Each bar is the median of its commits. They span at least a fifth of the highest, so that noise
/// looks flat.
std::string sparkline(const std::vector<Point>& points) {
  constexpr std::size_t kMostBars = 30;
  constexpr std::array<std::string_view, 8> kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::vector<std::vector<double>> bins(std::min(points.size(), kMostBars));
  for (std::size_t index = 0; index < points.size(); ++index) {
    bins[index * bins.size() / points.size()].push_back(std::min(points[index].value, 1e300));
  }
  std::vector<double> heights(bins.size());
  std::ranges::transform(bins, heights.begin(), median);
  const auto [low, high] = std::ranges::minmax(heights);
  const double span = std::max(high - low, high / 5);
  std::string line;
  for (const double height : heights) {
    line += kBars[span > 0 ? std::lround((height - low) / span * (kBars.size() - 1)) : 0];
  }
  return line;
}

void print_points(std::ostream& out, const Trend& trend) {
  out << name_of(trend.series) << ", " << trend.series.machine << '\n';
  Table table{{"commit", std::string(name_of(trend.series.metric)), "roofline"}};
  for (const auto& [commit, value, fraction] : trend.points) {
    table.push_back(
        {commit, figure(trend.series.metric, value), fraction > 0 ? percent(fraction) : "-"});
  }
  print_table(out, table, 1);
  out << '\n';
}

}  // namespace

std::string name_of(const Series& series) {
  if (is_of_one_case(series)) return series.cases + " on " + series.backend;
  return fmt::format("{}/{} on {}, {}", series.op, series.dtype, series.backend, series.cases);
}

Table step_table(const std::vector<Trend>& trends) {
  Table table{{"commit", "what", "figure", "step", "could also be", "machine"}};
  for (const auto& [series, points, steps] : trends) {
    for (const auto& [at, earliest, latest, before, after] : steps) {
      std::string step =
          figure(series.metric, before.value) + " to " + figure(series.metric, after.value);
      if (series.metric == Metric::seconds) {
        step +=
            fmt::format(" ({:+.0f}%), roofline {} to {}", 100 * (after.value / before.value - 1),
                        percent(before.roofline_fraction), percent(after.roofline_fraction));
      }
      table.push_back(
          {points[at].commit, name_of(series), std::string(name_of(series.metric)), step,
           earliest == latest ? "-" : points[earliest].commit + " to " + points[latest].commit,
           series.machine});
    }
  }
  return table;
}

void print_trends(std::ostream& out, const std::vector<Trend>& trends, bool in_full) {
  std::map<std::string, Table> by_machine;
  for (const Trend& trend : trends) {
    const auto& [series, points, steps] = trend;
    if (in_full) print_points(out, trend);
    // Without a step or a failure, k_needed is the only figure shown for a kernel's accuracy.
    const bool is_failing = series.metric == Metric::failures && points.back().value > 0;
    if (!is_of_one_case(series) && series.metric != Metric::k_needed && steps.empty() &&
        !is_failing)
      continue;
    const Table head{{"what", "figure", "commits", "latest", "trend"}};
    by_machine.try_emplace(series.machine, head)
        .first->second.push_back({name_of(series), std::string(name_of(series.metric)),
                                  std::to_string(points.size()),
                                  figure(series.metric, points.back().value), sparkline(points)});
  }
  for (const auto& [machine, table] : by_machine) {
    out << machine << '\n';
    print_table(out, table, table[0].size());
    out << '\n';
  }
  const Table steps = step_table(trends);
  if (steps.size() > 1) print_table(out, steps, steps[0].size());
  out << fmt::format("Steps: {} in {} series\n", steps.size() - 1, trends.size());
}

}  // namespace kernelgate::reports
