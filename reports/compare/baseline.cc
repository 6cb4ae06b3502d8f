#include "reports/compare/baseline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/compare/case_index.h"
#include "reports/model/summary.h"
#include "reports/render/findings.h"

namespace kernelgate::reports {
namespace {

// A kernel with a race is wrong by another amount each time, and in other elements.

bool has_no_more(std::int64_t elements, std::int64_t known) {
  return elements <= known + (known + 1) / 2;
}

bool is_no_worse(double limit_used, double known) {
  return limit_used <= 10 * std::max(known, 1.0);
}

bool is_wrong_no_further(const Judgement& now, const Judgement& known) {
  return std::ranges::all_of(now.wrong_outputs, [&known](const auto& entry) {
    const auto& [output, wrong] = entry;
    const auto then = known.wrong_outputs.find(output);
    return then != known.wrong_outputs.end() &&
           has_no_more(wrong.not_finite, then->second.not_finite) &&
           has_no_more(wrong.finite, then->second.finite) &&
           is_no_worse(wrong.limit_used, then->second.limit_used);
  });
}

bool excuses(const Judgement& known, int edition, const Judgement& now) {
  if (known.is_skipped_for_time()) return now.verdict == Verdict::timeout;
  if (!fails(known) || !fail_in_one_way(known, now)) return false;
  if (!is_no_worse(now.limit_used, known.limit_used)) return false;
  if (edition > 1) return is_wrong_no_further(now, known);
  // The first edition's files count the wrong elements of all the outputs together.
  return worst_output(now) == worst_output(known) &&
         has_no_more(now.wrong_elements, known.wrong_elements);
}

Change no_longer_run(const AccuracyResult& now, bool gpus_differ) {
  Change change{now.subject, ChangeKind::vanished,
                fmt::format("it is now {}", name_of(now.judgement.verdict)), now.replay};
  if (now.judgement.is_skipped()) change.detail += ", " + now.judgement.message;
  if (now.judgement.verdict == Verdict::unavailable && gpus_differ) {
    change.kind = ChangeKind::inconclusive;
    change.detail += ", but the GPUs differ";
  }
  return change;
}

/// Empty if there is none.
std::string output_no_longer_checked(const AccuracyResult& then, const AccuracyResult& now) {
  for (const std::string& output : now.judgement.unchecked) {
    if (std::ranges::count(then.judgement.unchecked, output) == 0) return output;
  }
  return {};
}

/// The seed decides where the edges of a type's range are met.
Change now_advisory(const AccuracyResult& now, bool seeds_differ) {
  return {
      now.subject, seeds_differ ? ChangeKind::inconclusive : ChangeKind::less_accurate,
      fmt::format("it passed, and is now advisory{}", seeds_differ ? ", but the seeds differ" : ""),
      now.replay};
}

void find_passes_that_no_longer_run(const Results& base, const CaseIndex& earlier, Results& head) {
  const CaseIndex later(head);
  for (const AccuracyResult& now : head.accuracy) {
    if (now.subject.is_seeded || now.judgement.is_skipped_for_time()) continue;
    // A limit that is too loose to judge by is not the kernel's fault.
    if (!now.judgement.vacuous_outputs.empty()) continue;
    // To decline a case that failed is one way to mend it.
    const std::vector<const AccuracyResult*> passed =
        earlier.like(now, [](const Judgement& then) { return ran(then) && !fails(then); });
    if (passed.empty()) continue;
    if (const std::string lost = output_no_longer_checked(*passed[0], now); !lost.empty()) {
      head.changes.push_back({now.subject, ChangeKind::vanished,
                              lost + " was checked, and is now absent", now.replay});
    }
    if (!later.like(now, ran).empty()) continue;
    head.changes.push_back(no_longer_run(now, head.origin_of(now.subject).machine.gpu !=
                                                  base.origin_of(passed[0]->subject).machine.gpu));
  }
}

}  // namespace

std::set<std::string_view> redefined_operators(const Results& base, const Results& head) {
  std::map<std::string_view, std::string_view> definitions;
  for (const AccuracyResult& now : head.accuracy) {
    definitions[now.subject.id] = now.subject.definition;
  }
  std::set<std::string_view> operators;
  for (const AccuracyResult& then : base.accuracy) {
    const auto now = definitions.find(then.subject.id);
    if (now != definitions.end() && now->second != then.subject.definition)
      operators.insert(then.subject.op);
  }
  return operators;
}

bool is_baseline_for(const Results& base, std::string_view backend, std::string_view level) {
  return base.accuracy.empty() ||
         std::ranges::any_of(base.accuracy, [&](const AccuracyResult& result) {
           return result.subject.backend == backend && result.level == level;
         });
}

std::string foreign_baseline_note(const Results& base) {
  return fmt::format("note: the baseline excuses nothing here. It is of {} at {}",
                     base.accuracy[0].subject.backend, base.accuracy[0].level);
}

void apply_baseline(const Results& base, Results& head) {
  const CaseIndex earlier(base);
  const int edition = std::ranges::max(base.origins, {}, &Origin::edition).edition;
  for (AccuracyResult& now : head.accuracy) {
    const std::vector<const AccuracyResult*> same =
        earlier.like(now, [](const Judgement& /*any*/) { return true; });
    now.known = std::ranges::any_of(same, [&](const AccuracyResult* then) {
      return excuses(then->judgement, base.origin_of(then->subject).edition, now.judgement);
    });
    if (passes(now.judgement) && !earlier.like(now, fails).empty()) {
      head.changes.push_back({now.subject, ChangeKind::fixed, "it failed, and now passes"});
    }
    if (now.judgement.verdict == Verdict::advisory && !earlier.like(now, passes).empty()) {
      const auto has_its_seed = [&](const AccuracyResult* then) {
        return base.origin_of(then->subject).seed == head.origin_of(now.subject).seed;
      };
      head.changes.push_back(
          now_advisory(now, std::ranges::none_of(earlier.like(now, passes), has_its_seed)));
    }
    if (fails(now.judgement) && same.empty() && now.subject.edition > edition &&
        is_baseline_for(base, now.subject.backend, now.level)) {
      now.known = true;
      head.changes.push_back({now.subject, ChangeKind::gained,
                              fmt::format("it fails, but is newer than the baseline: {}",
                                          fmt::join(details_of(now.judgement), "; ")),
                              now.replay});
    }
  }
  find_passes_that_no_longer_run(base, earlier, head);
}

}  // namespace kernelgate::reports
