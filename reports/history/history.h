// Results by commit and machine, in one SQLite file. docs/files.md has its tables.
#pragma once

#include <filesystem>
#include <functional>

#include "reports/history/trend.h"

namespace kernelgate::reports {

struct Entry {
  std::string commit;
  /// In Unix seconds. It orders the commits, and only the first one given for a commit counts.
  std::int64_t commit_time = 0;
  /// If it is empty, each result's own machine.
  std::string machine = {};
};

/// Adds all of the results or none, and makes the file if need be. Returns how many figures were
/// new. Throws std::runtime_error.
std::int64_t add_to_history(const std::filesystem::path& path, const Entry& entry,
                            const Results& results);

/// The wanted series over the last `commits`, without their steps. A commit that was measured
/// several times has the median.
std::vector<Trend> read_history(const std::filesystem::path& path, int commits,
                                const std::function<bool(const Series&)>& is_wanted);

}  // namespace kernelgate::reports
