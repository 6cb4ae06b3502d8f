#include "reports/model/run_status.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "reports/model/evidence.h"
#include "reports/model/modules.h"
#include "reports/model/summary.h"

namespace kernelgate::reports {
namespace {

using RunCases = std::vector<const AccuracyResult*>;

/// Groups cases by the digest of their run, which its shards share. Each run must pass alone.
std::map<std::string_view, RunCases> cases_by_run(const Results& results) {
  std::map<std::string_view, RunCases> runs;
  for (const Origin& origin : results.origins) {
    runs.try_emplace(origin.sweep);
  }
  for (const AccuracyResult& result : results.accuracy) {
    runs[results.origin_of(result.subject).sweep].push_back(&result);
  }
  return runs;
}

RunCases cases_where(RunCases cases, const std::function<bool(const Subject&)>& test) {
  std::erase_if(cases, [&](const AccuracyResult* result) { return !test(result->subject); });
  return cases;
}

/// Why the cases check nothing, if so. Empty tensors count only where no
/// others were asked for.
std::optional<std::string> why_unchecked(const RunCases& all) {
  const RunCases filled = cases_where(all, has_elements);
  const RunCases& cases = filled.empty() ? all : filled;
  if (cases.empty()) return "no case fits the request";
  const auto is_judged = [](const AccuracyResult* result) {
    return result->judgement.verdict == Verdict::pass || is_failure(result->judgement.verdict);
  };
  if (std::ranges::any_of(cases, is_judged)) return std::nullopt;
  const Judgement& telling = std::ranges::max(cases, {}, [](const AccuracyResult* result) {
                               return result->judgement.is_skipped();
                             })->judgement;
  return has_run(telling.verdict) ? "every case is advisory" : telling.message;
}

void add_kernels_without_evidence(const RunCases& cases, std::vector<std::string>& parts) {
  std::map<std::array<std::string_view, 3>, RunCases> kernels;
  for (const AccuracyResult* result : cases) {
    kernels[{result->subject.op, result->subject.backend, result->subject.dtype}].push_back(result);
  }
  for (const auto& [names, of_kernel] : kernels) {
    if (const std::optional<std::string> reason = lack_of_evidence(of_kernel)) {
      parts.push_back(fmt::format("inconclusive for {} on {} in {}: {}", names[0], names[1],
                                  names[2], *reason));
    }
  }
}

/// The operators and types that the user named, and the operators that the user's backends offer.
void add_unchecked_parts(const Scope& scope, const RunCases& judged,
                         std::vector<std::string>& parts) {
  const auto require = [&](const std::string& part, const auto& is_of_it) {
    const std::optional<std::string> reason = why_unchecked(cases_where(judged, is_of_it));
    if (reason) parts.push_back(fmt::format("nothing was checked {}: {}", part, *reason));
    return !reason;
  };
  std::set<std::string_view> missing;
  for (const std::string& op : scope.operators) {
    if (!require("of " + op, [&op](const Subject& subject) { return subject.op == op; }))
      missing.insert(op);
  }
  for (const std::string& dtype : scope.dtypes) {
    require("in " + dtype, [&dtype](const Subject& subject) { return subject.dtype == dtype; });
  }
  std::set<std::pair<std::string_view, std::string_view>> offered;
  for (const AccuracyResult* result : judged) {
    const Subject& subject = result->subject;
    if (scope.external.empty() || missing.contains(subject.op)) continue;
    if (!has_run(result->judgement.verdict) && !result->judgement.is_skipped()) continue;
    if (!offered.emplace(subject.op, subject.backend).second) continue;
    require(fmt::format("of {} on {}", subject.op, subject.backend),
            [&subject](const Subject& other) {
              return other.op == subject.op && other.backend == subject.backend;
            });
  }
}

/// A model has one case of each call, so none may be passed over.
void add_unjudged_modules(const RunCases& cases, std::vector<std::string>& parts) {
  std::map<std::string_view, std::vector<std::string_view>> by_cause;
  for (const AccuracyResult* result : cases) {
    if (is_of_module(*result) && result->judgement.verdict == Verdict::unsupported)
      by_cause[result->judgement.message].push_back(result->subject.id);
  }
  for (const auto& [cause, ids] : by_cause) {
    parts.push_back(fmt::format("inconclusive for {}, {}", first_few(ids), cause));
  }
}

}  // namespace

std::vector<std::string> inconclusive_parts(const Results& results) {
  std::vector<std::string> parts;
  if (results.shard.count > 1 || !results.complete) return parts;
  for (const auto& [sweep, cases] : cases_by_run(results)) {
    const Scope& scope = std::ranges::find(results.origins, sweep, &Origin::sweep)->scope;
    const RunCases judged = cases_where(cases, [&scope](const Subject& subject) {
      return scope.external.empty() || scope.external.contains(subject.backend);
    });
    add_unchecked_parts(scope, judged, parts);
    add_kernels_without_evidence(judged, parts);
    add_unjudged_modules(judged, parts);
  }
  return parts;
}

std::int64_t count_skipped_for_time(const Results& results) {
  return std::ranges::count_if(results.accuracy, &Judgement::is_skipped_for_time,
                               &AccuracyResult::judgement);
}

RunStatus status_of(const Results& results) {
  if (std::ranges::any_of(results.accuracy, &AccuracyResult::is_new_failure) ||
      std::ranges::count(results.comparisons, SpeedVerdict::slower, &Comparison::verdict) != 0 ||
      std::ranges::any_of(results.changes, is_regression, &Change::kind)) {
    return RunStatus::failed;
  }
  if (!results.complete) return RunStatus::incomplete;
  for (const auto& [sweep, cases] : cases_by_run(results)) {
    if (why_unchecked(cases)) return RunStatus::nothing_checked;
  }
  if (!inconclusive_parts(results).empty()) return RunStatus::inconclusive;
  return count_skipped_for_time(results) == 0 ? RunStatus::passed : RunStatus::passed_in_part;
}

std::string_view title_of(RunStatus status) {
  constexpr std::array<std::string_view, 6> kTitles{
      "Passed", "Passed in part", "Failed", "Incomplete", "Nothing was checked", "Inconclusive"};
  return kTitles[static_cast<std::size_t>(status)];
}

}  // namespace kernelgate::reports
