#include "reports/render/page/heat_map.h"

#include <algorithm>

#include "reports/model/summary.h"

namespace kernelgate::reports {
namespace {

void add_once(std::vector<std::string_view>& names, std::string_view name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

}  // namespace

HeatMap::HeatMap(const Results& results) {
  for (const AccuracyResult& result : results.accuracy) {
    const Subject& subject = result.subject;
    const Verdict verdict = result.judgement.verdict;
    if (!has_run(verdict)) continue;
    Cell& cell = cells[{subject.op, subject.backend, subject.dtype}];
    if (cell.ran++ == 0) {
      add_once(operators, subject.op);
      auto column = std::ranges::find(columns, subject.backend,
                                      [](const auto& entry) { return entry.first; });
      if (column == columns.end()) column = columns.insert(column, {subject.backend, {}});
      add_once(column->second, subject.dtype);
    }
    cell.new_failures += result.is_new_failure() ? 1 : 0;
    cell.known_failures += result.known ? 1 : 0;
    if (cell.worst == nullptr || severity(result) > severity(*cell.worst)) cell.worst = &result;
    if (verdict != Verdict::pass && verdict != Verdict::fail) continue;
    ++cell.histogram[std::ranges::lower_bound(kUlpBins, result.judgement.max_ulp) -
                     kUlpBins.begin()];
  }
}

}  // namespace kernelgate::reports
