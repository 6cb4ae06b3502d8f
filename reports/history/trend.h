// One figure over commits, and where it steps.
#pragma once

#include <ostream>

#include "reports/render/table.h"

namespace kernelgate::reports {

enum class Metric : std::uint8_t { seconds, dma_bytes, failures, limit_used, k_needed };

inline constexpr std::array<std::string_view, 5> kMetricNames{"seconds", "dma_bytes", "failures",
                                                              "limit_used", "k_needed"};

constexpr std::string_view name_of(Metric metric) {
  return kMetricNames[static_cast<std::size_t>(metric)];
}

struct Series {
  std::string machine;
  Metric metric = Metric::seconds;
  std::string op;
  std::string backend;
  std::string dtype;
  /// The id of a timed case. For an error, words for the set of cases that it is the largest of.
  std::string cases;
};

struct Point {
  std::string commit;
  double value = 0;
  /// It is 0 unless the value is a time.
  double roofline_fraction = 0;
};

struct Step {
  /// The position of the first point at the new level, and the range that it may be in.
  std::size_t at = 0;
  std::size_t earliest = 0;
  std::size_t latest = 0;
  /// The levels on either side.
  Point before = {};
  Point after = {};
};

struct Trend {
  Series series;
  /// Oldest first.
  std::vector<Point> points = {};
  std::vector<Step> steps = {};
};

/// Fills in the steps. A time must move by `effect`, and by more than the noise of so many series
/// explains. The other figures have no noise.
void find_steps(std::vector<Trend>& trends, double effect);

/// `layer_norm/f32/512x1024/normal on cpu`.
std::string name_of(const Series& series);

/// A line for each step.
Table step_table(const std::vector<Trend>& trends);

/// A line for each trend, then the steps. `in_full` adds every point.
void print_trends(std::ostream& out, const std::vector<Trend>& trends, bool in_full);

}  // namespace kernelgate::reports
