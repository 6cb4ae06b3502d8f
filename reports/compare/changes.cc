#include "reports/compare/changes.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/compare/baseline.h"
#include "reports/compare/case_index.h"
#include "reports/compare/statistics.h"
#include "reports/model/summary.h"
#include "reports/render/table.h"

namespace kernelgate::reports {
namespace {

/// Empty if the error has not grown.
std::string growth(const Judgement& before, const Judgement& after) {
  if (limit_used_has_grown(before.limit_used, after.limit_used)) {
    return fmt::format("the share of the limit went from {} to {}", share(before.limit_used),
                       share(after.limit_used));
  }
  if (before.sampled_used && after.sampled_used &&
      limit_used_has_grown(*before.sampled_used, *after.sampled_used)) {
    return fmt::format("the share of the sampled limit went from {} to {}",
                       share(*before.sampled_used), share(*after.sampled_used));
  }
  for (const auto& [output, k] : after.k_needed) {
    const double was = before.k_needed.contains(output) ? before.k_needed.at(output) : 0;
    if (k_has_grown(was, k)) {
      return fmt::format("the K that {} needs went from {} to {}", output, share(was), share(k));
    }
  }
  return {};
}

/// Why two errors could differ though the kernel is the same; empty if they could not.
std::string other_cause(const Origin& base, const Origin& head, bool repeatable) {
  if (base.seed != head.seed) return "the seeds differ";
  if (!repeatable) return "the kernel gives other bits each time";
  Machine machine = base.machine;
  // Rounding errors depend on the SIMD target, and not on the CPU model.
  machine.cpu = head.machine.cpu;
  return machine == head.machine ? "" : "the SIMD targets, threads or devices differ";
}

void find_less_accurate(const Results& base, Results& head) {
  const CaseIndex earlier(base);
  for (const AccuracyResult& now : head.accuracy) {
    if (!passes(now.judgement)) continue;
    const auto cause_in = [&](const AccuracyResult* then) {
      return other_cause(base.origin_of(then->subject), head.origin_of(now.subject),
                         then->judgement.repeatable && now.judgement.repeatable);
    };
    const std::vector<const AccuracyResult*> passed = earlier.like(now, passes);
    if (passed.empty()) continue;
    const AccuracyResult* then = std::ranges::min(passed, {}, [&](const AccuracyResult* result) {
      return std::pair(cause_in(result), -result->judgement.limit_used);
    });
    const std::string grown = growth(then->judgement, now.judgement);
    if (grown.empty()) continue;
    const std::string cause = cause_in(then);
    head.changes.push_back(
        {now.subject, cause.empty() ? ChangeKind::less_accurate : ChangeKind::inconclusive,
         cause.empty() ? grown : fmt::format("{}, but {}", grown, cause), now.replay});
  }
}

void find_vanished(const Results& base, Results& head) {
  const CaseIndex later(head);
  const std::set<std::string_view> redefined = redefined_operators(base, head);
  for (const AccuracyResult& then : base.accuracy) {
    if (!ran(then.judgement) || then.subject.is_seeded || later.has(then)) continue;
    Change& change = head.changes.emplace_back(Change{
        then.subject, ChangeKind::vanished, "HEAD does not have it at " + then.level, then.replay});
    change.subject.origin = 0;
    if (redefined.contains(then.subject.op))
      change.detail = "HEAD has another definition of the operator";
  }
}

}  // namespace

Results compare_results(const Results& base, Results head, double effect) {
  // A regression that HEAD already holds, from another comparison, still stands.
  std::erase_if(head.changes, [](const Change& change) { return !is_regression(change.kind); });
  std::erase_if(head.comparisons, [](const Comparison& comparison) {
    return comparison.verdict != SpeedVerdict::slower;
  });
  apply_baseline(base, head);
  regroup_failures(head);
  find_less_accurate(base, head);
  find_vanished(base, head);
  compare_timings(base, head, effect);
  return head;
}

}  // namespace kernelgate::reports
