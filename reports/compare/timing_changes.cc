// Two runs never saw the same machine, so each time is taken against its own run's roofline, and an
// interval covers the noise between runs as well as that within each.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "reports/compare/changes.h"
#include "reports/compare/statistics.h"
#include "reports/model/provenance.h"

namespace kernelgate::reports {
namespace {

/// With fewer cases, their scatter says too little about the noise between runs. It is then taken
/// to be that of a shared machine.
constexpr std::size_t kFewestForScatter = 8;
constexpr double kAssumedNoise = 0.1;

struct Pair {
  const TimingResult& base;
  const TimingResult& head;

  double log_ratio() const { return std::log(base.roofline_fraction / head.roofline_fraction); }
};

/// The standard error of a median, over its value.
double relative_error(const TimingResult& timing) {
  if (timing.samples.empty()) return 0;
  return spread(timing.samples) / timing.seconds *
         std::sqrt(std::numbers::pi / 2 / timing.samples.size());
}

std::vector<Comparison> judge_pairs(const std::vector<Pair>& pairs, double effect) {
  std::vector<double> log_ratios(pairs.size());
  std::ranges::transform(pairs, log_ratios.begin(), &Pair::log_ratio);
  const bool has_scatter = pairs.size() >= kFewestForScatter;
  const double between = has_scatter ? pairwise_spread(log_ratios) : kAssumedNoise;
  // An assumed noise has no error of estimation.
  const double deviations =
      deviations_for(kRisk / static_cast<double>(pairs.size()),
                     has_scatter ? pairs.size() : std::numeric_limits<int>::max());
  std::vector<Comparison> comparisons;
  for (const Pair& pair : pairs) {
    const auto& [base, head] = pair;
    const double margin =
        deviations * std::max(between, std::hypot(relative_error(base), relative_error(head)));
    const double ratio = std::exp(pair.log_ratio());
    const Estimate time{ratio, ratio * std::exp(-margin), ratio * std::exp(margin)};
    Comparison& comparison = comparisons.emplace_back(Comparison{head.subject, {}, time});
    comparison.verdict = speed_verdict_of(time, effect);
    if (comparison.verdict == SpeedVerdict::inconclusive) {
      comparison.reason = has_scatter ? "the noise between the two runs is too large"
                                      : "too few cases to tell the noise between the two runs";
    }
    // A kernel that is bound by arithmetic does not follow the memory's speed.
    const double plain = head.seconds / base.seconds;
    if (comparison.verdict == SpeedVerdict::slower || comparison.verdict == SpeedVerdict::faster) {
      if (comparison.verdict == speed_verdict_of({plain, plain, plain}, effect)) continue;
      comparison.verdict = SpeedVerdict::inconclusive;
      comparison.reason = "the roofline moved, and the kernel's own time did not";
    }
  }
  return comparisons;
}

void compare_costs(const DeviceCosts& base, const DeviceCosts& now, const Subject& subject,
                   bool same_device, Results& head) {
  // A file need not give the costs.
  if (base.launches == 0) return;
  std::vector<std::string> grown;
  for (const auto& [name, cost] : kCostNames) {
    if (now.*cost <= base.*cost) continue;
    grown.push_back(fmt::format("{} went from {} to {}", name, base.*cost, now.*cost));
  }
  if (grown.empty()) return;
  head.changes.push_back({subject, same_device ? ChangeKind::costlier : ChangeKind::inconclusive,
                          fmt::format("{}{}", fmt::join(grown, "; "),
                                      same_device ? "" : ", but the emulated devices differ")});
}

/// Why two times on hardware cannot be set side by side; empty if they can.
std::string obstacle(const Pair& pair, const Machine& then, const Machine& now) {
  if (to_string(then) != to_string(now)) {
    return fmt::format("the machines differ: {} against {}", to_string(now), to_string(then));
  }
  if (pair.base.emulated.has_value() != pair.head.emulated.has_value()) return "one is emulated";
  if (pair.base.disturbed || pair.head.disturbed) return "one was disturbed by other work";
  return pair.base.cold_cache == pair.head.cold_cache ? "" : "only one had a cold cache";
}

using Key = std::array<std::string_view, 3>;

Key key_of(const Subject& subject) {
  return {subject.id, subject.backend, subject.definition};
}

/// A case that failed, or that has vanished altogether, is not timed either, and is reported as
/// that.
void find_untimed(const Results& base, Results& head) {
  std::set<Key> untimed;
  for (const AccuracyResult& result : head.accuracy) {
    if (result.judgement.verdict == Verdict::pass) untimed.insert(key_of(result.subject));
  }
  for (const TimingResult& timing : head.timing) {
    untimed.erase(key_of(timing.subject));
  }
  for (const TimingResult& then : base.timing) {
    if (!untimed.contains(key_of(then.subject))) continue;
    head.changes.push_back({then.subject, ChangeKind::vanished, "HEAD does not time it"});
    head.changes.back().subject.origin = 0;
  }
}

}  // namespace

void compare_timings(const Results& base, Results& head, double effect) {
  std::map<Key, std::vector<const TimingResult*>> earlier;
  for (const TimingResult& timing : base.timing) {
    earlier[key_of(timing.subject)].push_back(&timing);
  }
  // Each machine and backend has its own noise.
  std::map<std::pair<std::string, std::string>, std::vector<Pair>> groups;
  for (const TimingResult& now : head.timing) {
    const auto found = earlier.find(key_of(now.subject));
    if (found == earlier.end()) continue;
    const Machine& machine = head.origin_of(now.subject).machine;
    const auto obstacle_to = [&](const TimingResult* then) {
      return obstacle({*then, now}, base.origin_of(then->subject).machine, machine);
    };
    const TimingResult* then = std::ranges::min(found->second, {}, [&](const TimingResult* timing) {
      return std::pair(obstacle_to(timing), timing->roofline_fraction);
    });
    if (then->emulated && now.emulated) {
      compare_costs(*then->emulated, *now.emulated, now.subject,
                    base.origin_of(then->subject).machine.xpu == machine.xpu, head);
    } else if (std::string reason = obstacle_to(then); !reason.empty()) {
      head.comparisons.push_back({.subject = now.subject, .reason = std::move(reason)});
    } else {
      groups[{to_string(machine), now.subject.backend}].push_back({*then, now});
    }
  }
  for (const auto& [where, pairs] : groups) {
    std::ranges::move(judge_pairs(pairs, effect), std::back_inserter(head.comparisons));
  }
  find_untimed(base, head);
}

}  // namespace kernelgate::reports
