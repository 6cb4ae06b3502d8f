#include "reports/compare/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "reports/compare/statistics.h"
#include "reports/model/summary.h"
#include "reports/render/table.h"

namespace kernelgate::reports {
namespace {

/// Merged results can have one case several times, from several runs.
class Index {
 public:
  explicit Index(const Results& results) {
    for (const AccuracyResult& result : results.accuracy) {
      entries_[key_of(result)].push_back(&result);
    }
  }

  /// Those of the same case, backend and level whose judgement passes `test`.
  template <class Test>
  std::vector<const AccuracyResult*> like(const AccuracyResult& result, const Test& test) const {
    const auto found = entries_.find(key_of(result));
    if (found == entries_.end()) return {};
    std::vector<const AccuracyResult*> chosen = found->second;
    std::erase_if(chosen, [&](const AccuracyResult* one) { return !test(one->judgement); });
    return chosen;
  }

 private:
  using Key = std::array<std::string_view, 4>;
  static Key key_of(const AccuracyResult& one) {
    return {one.subject.id, one.subject.backend, one.level, one.subject.definition};
  }
  std::map<Key, std::vector<const AccuracyResult*>> entries_;
};

bool passes(const Judgement& judgement) {
  return judgement.verdict == Verdict::pass;
}

bool fails(const Judgement& judgement) {
  return is_failure(judgement.verdict);
}

bool excuses(const Judgement& known, const Judgement& now) {
  // A kernel with a race is wrong by another amount each time.
  constexpr double kMostGrowth = 10;
  // Which of its cases are passed over after too many timeouts depends on their order.
  if (known.verdict == Verdict::unavailable && known.message.starts_with(kPassedOver)) {
    return now.verdict == Verdict::timeout;
  }
  return fails(known) && fail_alike(known, now) &&
         now.limit_used <= kMostGrowth * std::max(known.limit_used, 1.0);
}

/// Empty if the error has not grown.
std::string growth(const Judgement& before, const Judgement& after) {
  if (after.verdict == Verdict::advisory) return "it passed, and is now advisory";
  if (limit_used_has_grown(before.limit_used, after.limit_used)) {
    return fmt::format("the share of the limit went from {} to {}", share(before.limit_used),
                       share(after.limit_used));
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
  // The instructions decide an error, and not the model that runs them.
  machine.cpu = head.machine.cpu;
  return machine == head.machine ? "" : "the SIMD targets, threads or devices differ";
}

void find_less_accurate(const Results& base, Results& head) {
  const Index earlier(base);
  for (const AccuracyResult& now : head.accuracy) {
    if (fails(now.judgement) || !has_run(now.judgement.verdict)) continue;
    const auto cause_in = [&](const AccuracyResult* then) {
      return other_cause(base.origin_of(then->subject), head.origin_of(now.subject),
                         then->judgement.repeatable && now.judgement.repeatable);
    };
    const std::vector<const AccuracyResult*> passed = earlier.like(now, passes);
    if (passed.empty()) continue;
    const AccuracyResult* then = std::ranges::min(passed, {}, [&](const AccuracyResult* one) {
      return std::pair(cause_in(one), -one->judgement.limit_used);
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
  const Index later(head);
  for (const AccuracyResult& then : base.accuracy) {
    const auto ran = [](const Judgement& one) { return has_run(one.verdict); };
    if (!ran(then.judgement) || !later.like(then, ran).empty()) continue;
    const std::vector<const AccuracyResult*> now = later.like(then, std::not_fn(ran));
    Change& change = head.changes.emplace_back(Change{
        then.subject, ChangeKind::vanished, "HEAD does not have it at " + then.level, then.replay});
    change.subject.origin = 0;
    if (is_redefined(then.subject, head))
      change.detail = "HEAD has another definition of the operator";
    if (now.empty()) continue;
    const AccuracyResult& skipped = *now.front();
    change.detail = fmt::format("it is now {}", name_of(skipped.judgement.verdict));
    change.replay = skipped.replay;
    if (skipped.judgement.verdict == Verdict::unavailable &&
        head.origin_of(skipped.subject).machine.gpu != base.origin_of(then.subject).machine.gpu) {
      change.kind = ChangeKind::inconclusive;
      change.detail += ", but the GPUs differ";
    }
  }
}

}  // namespace

bool is_redefined(const Subject& subject, const Results& other) {
  return std::ranges::any_of(other.accuracy, [&subject](const AccuracyResult& one) {
    return one.subject.definition != subject.definition && one.subject.id == subject.id;
  });
}

void apply_baseline(const Results& base, Results& head) {
  const Index earlier(base);
  for (AccuracyResult& now : head.accuracy) {
    now.known =
        !earlier.like(now, [&](const Judgement& then) { return excuses(then, now.judgement); })
             .empty();
    if (passes(now.judgement) && !earlier.like(now, fails).empty()) {
      head.changes.push_back({now.subject, ChangeKind::fixed, "it failed, and now passes"});
    }
  }
}

Results compare_results(const Results& base, Results head, double effect) {
  // A regression that HEAD already holds, from another comparison, still stands.
  std::erase_if(head.changes, [](const Change& one) { return !is_regression(one.kind); });
  std::erase_if(head.comparisons,
                [](const Comparison& one) { return one.verdict != SpeedVerdict::slower; });
  apply_baseline(base, head);
  regroup_failures(head);
  find_less_accurate(base, head);
  find_vanished(base, head);
  compare_timings(base, head, effect);
  return head;
}

}  // namespace kernelgate::reports
