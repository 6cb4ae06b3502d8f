#include "reports/standing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>
#include <sstream>

#include "reports/summary.h"
#include "reports/table.h"

namespace kernelgate::reports {
namespace {

/// `label: 3 this, 1 that`, for the kinds that occur.
template <class Items, class KindOf>
void add_tally(std::vector<std::string>& lines, std::string_view label, const Items& items,
               const KindOf& kind_of) {
  std::map<std::decay_t<std::invoke_result_t<KindOf, decltype(items.front())>>, int> counts;
  for (const auto& item : items) {
    ++counts[std::invoke(kind_of, item)];
  }
  if (counts.empty()) return;
  std::string& line = lines.emplace_back(label);
  for (const auto& [kind, count] : counts) {
    line += fmt::format("{} {} {}", line == label ? ":" : ",", count, name_of(kind));
  }
}

/// `fail: 3 cases of scale on cpu`, or with the id if `example` is the only one.
std::string heading(std::string_view kind, std::int64_t cases, const Subject& example) {
  return fmt::format("{}: {} on {}", kind,
                     cases == 1 ? example.id : fmt::format("{} cases of {}", cases, example.op),
                     example.backend);
}

}  // namespace

Standing standing_of(const Results& results) {
  if (std::ranges::any_of(results.accuracy, &AccuracyResult::is_new_failure) ||
      std::ranges::count(results.comparisons, Pace::slower, &Comparison::pace) != 0 ||
      std::ranges::any_of(results.changes, is_regression, &Change::kind)) {
    return Standing::failed;
  }
  if (!results.complete) return Standing::incomplete;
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
  return unchecked.empty() ? Standing::passed : Standing::nothing_checked;
}

std::string_view title_of(Standing standing) {
  constexpr std::array<std::string_view, 4> kTitles{"Passed", "Failed", "Incomplete",
                                                    "Nothing was checked"};
  return kTitles[static_cast<std::size_t>(standing)];
}

std::vector<std::string> tallies(const Results& results) {
  std::vector<std::string> lines;
  add_tally(lines, "Accuracy", results.accuracy,
            [](const AccuracyResult& result) { return result.judgement.verdict; });
  if (const auto known = std::ranges::count_if(results.accuracy, &AccuracyResult::known)) {
    lines.push_back(
        fmt::format("Failures: {} known from the baseline, {} new", known,
                    std::ranges::count_if(results.accuracy, &AccuracyResult::is_new_failure)));
  }
  std::map<std::string, std::set<std::string>> unchecked;
  for (const AccuracyResult& result : results.accuracy) {
    for (const std::string& output : result.judgement.unchecked) {
      unchecked[result.subject.op + " on " + result.subject.backend].insert(output);
    }
  }
  for (const auto& [kernel, outputs] : unchecked) {
    lines.push_back(fmt::format("Unchecked outputs of {}: {}", kernel, fmt::join(outputs, ", ")));
  }
  add_tally(lines, "Changes", results.changes, &Change::kind);
  add_tally(lines, "Speed", results.comparisons, &Comparison::pace);
  if (!results.complete) lines.emplace_back("Interrupted: these results are incomplete.");
  return lines;
}

std::string verdict_label(const AccuracyResult& result) {
  return fmt::format("{}{}", result.known ? "known " : "", name_of(result.judgement.verdict));
}

std::vector<std::string> details_of(const Judgement& judgement) {
  std::vector<std::string> lines;
  if (const auto& worst = judgement.worst) {
    lines = {fmt::format("{}[{}] is {}, expected {}", worst->output, fmt::join(worst->index, ", "),
                         worst->got, worst->expected),
             fmt::format("off by {:.4g} ULP, {} times its limit; wrong elements: {}", worst->ulps,
                         share(worst->limit_used), judgement.wrong_elements),
             "pattern: " + worst->pattern};
  }
  std::istringstream message(judgement.message);
  for (std::string line; std::getline(message, line);) {
    lines.push_back(line);
  }
  return lines;
}

Finding finding_of(const FailureGroup& group) {
  const AccuracyResult& example = group.example;
  const Subject& subject = example.subject;
  Finding finding{.title = heading(name_of(example.judgement.verdict), group.cases, subject) +
                           ", at " + example.level,
                  .replay = example.replay};
  if (!group.in_common.empty()) finding.details.push_back("all have: " + group.in_common);
  if (!group.patterns.empty()) finding.details.push_back("commonest: " + group.patterns);
  if (group.cases != 1) finding.details.push_back("example: " + subject.id);
  std::ranges::move(details_of(example.judgement), std::back_inserter(finding.details));
  if (!group.case_file.empty()) finding.details.push_back("saved: " + group.case_file);
  return finding;
}

std::vector<Finding> findings_of(const Results& results) {
  std::vector<Finding> findings;
  for (const FailureGroup& group : results.failures) {
    Finding& finding = findings.emplace_back(finding_of(group));
    for (const AccuracyResult* other : other_wrong_outputs(group.example, results.accuracy)) {
      finding.details.push_back(
          fmt::format("also: {}, in {}", details_of(other->judgement).front(), other->subject.id));
    }
  }
  for (const auto& [subject, pace, time, reason, replay] : results.comparisons) {
    if (pace != Pace::slower || !time) continue;
    findings.push_back({.title = heading(name_of(pace), 1, subject),
                        .details = {slowdown(*time)},
                        .replay = replay});
  }
  std::map<std::tuple<ChangeKind, std::string, std::string>, std::vector<const Change*>> groups;
  for (const Change& change : results.changes) {
    groups[{change.kind, change.subject.backend, change.subject.op}].push_back(&change);
  }
  for (const auto& [key, members] : groups) {
    const auto& [subject, kind, detail, replay] = *members.front();
    std::vector details{detail};
    if (members.size() > 1) details.insert(details.begin(), "example: " + subject.id);
    findings.push_back({is_regression(kind), heading(name_of(kind), std::ssize(members), subject),
                        details, replay});
  }
  return findings;
}

}  // namespace kernelgate::reports
