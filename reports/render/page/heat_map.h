#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

/// Where each bin of a histogram of errors ends, in ULPs. The last one has no end.
inline constexpr std::array kUlpBins{0.0, 0.5, 1.0, 2.0, 4.0, 16.0, 256.0, 65536.0};

/// All the cases of one operator, backend and type.
struct Cell {
  std::int64_t ran = 0;
  std::int64_t new_failures = 0;
  std::int64_t known_failures = 0;
  /// The gravest verdict, then the largest margin_used. Null if none ran.
  const AccuracyResult* worst = nullptr;
  /// Of the largest error in each case that passed or failed.
  std::array<std::int64_t, kUlpBins.size() + 1> histogram = {};
};

/// It points into the results that it was made from.
struct HeatMap {
  explicit HeatMap(const Results& results);

  /// Each in the order of its first result.
  std::vector<std::string_view> operators;
  /// For each backend, the types in which it ran anything.
  std::vector<std::pair<std::string_view, std::vector<std::string_view>>> columns;
  /// By operator, backend and type.
  std::map<std::array<std::string_view, 3>, Cell> cells;
};

}  // namespace kernelgate::reports
