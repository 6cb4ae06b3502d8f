// Results in the formats of other programs. Whatever a user wrote stays text in each.
#pragma once

#include <filesystem>

#include "reports/history/trend.h"

namespace kernelgate::reports {

/// By file name: accuracy.csv, timing.csv, comparisons.csv and changes.csv.
std::map<std::string, std::string> csv_files(const Results& results);

std::string junit_xml(const Results& results);

/// Short enough for a comment on a pull request, whatever the results.
std::string markdown_summary(const Results& results, const std::vector<Trend>& trends);

/// Writes all of those, the result file and the page to a folder, and returns the page's path.
std::filesystem::path write_reports(const std::filesystem::path& folder, const Results& results,
                                    const std::vector<Trend>& trends);

}  // namespace kernelgate::reports
