#include "reports/model/run_status.h"

#include <algorithm>
#include <set>

namespace kernelgate::reports {

RunStatus status_of(const Results& results) {
  if (std::ranges::any_of(results.accuracy, &AccuracyResult::is_new_failure) ||
      std::ranges::count(results.comparisons, SpeedVerdict::slower, &Comparison::verdict) != 0 ||
      std::ranges::any_of(results.changes, is_regression, &Change::kind)) {
    return RunStatus::failed;
  }
  if (!results.complete) return RunStatus::incomplete;
  // One run's passes do not make up for another that checked nothing. Shards share their sweep.
  std::set<std::string_view> unchecked;
  for (const Origin& origin : results.origins) {
    unchecked.insert(origin.sweep);
  }
  for (const AccuracyResult& result : results.accuracy) {
    if (result.judgement.verdict == Verdict::pass || result.known) {
      unchecked.erase(results.origin_of(result.subject).sweep);
    }
  }
  return unchecked.empty() ? RunStatus::passed : RunStatus::nothing_checked;
}

std::string_view title_of(RunStatus status) {
  constexpr std::array<std::string_view, 4> kTitles{"Passed", "Failed", "Incomplete",
                                                    "Nothing was checked"};
  return kTitles[static_cast<std::size_t>(status)];
}

}  // namespace kernelgate::reports
