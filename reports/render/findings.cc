#include "reports/render/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <set>
#include <sstream>

#include "reports/model/evidence.h"
#include "reports/model/modules.h"
#include "reports/model/sensitivity.h"
#include "reports/model/summary.h"
#include "reports/render/table.h"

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

void add_known_failures(std::vector<std::string>& lines, const Results& results) {
  const auto known = std::ranges::count_if(results.accuracy, &AccuracyResult::known);
  if (known == 0) return;
  const auto gained = std::ranges::count(results.changes, ChangeKind::gained, &Change::kind);
  lines.push_back(fmt::format(
      "Failures: {} known from the baseline, {} new{}", known - gained,
      std::ranges::count_if(results.accuracy, &AccuracyResult::is_new_failure),
      gained > 0 ? fmt::format(", {} in cases that the sweep has gained since", gained) : ""));
}

void add_modules(std::vector<std::string>& lines, const Results& results) {
  const auto add = [&](std::string_view label, bool (*test)(const AccuracyResult&)) {
    if (const auto paths = modules_where(results, test); !paths.empty())
      lines.push_back(fmt::format("{}: {}", label, first_few(paths)));
  };
  add("Culprits", [](const AccuracyResult& result) { return result.is_new_failure(); });
  add("Excluded", [](const AccuracyResult& result) {
    return result.judgement.verdict == Verdict::unavailable;
  });
}

void add_unchecked_outputs(std::vector<std::string>& lines, const Results& results) {
  std::map<std::string, std::set<std::string>> unchecked;
  for (const AccuracyResult& result : results.accuracy) {
    for (const std::string& output : result.judgement.unchecked) {
      unchecked[result.subject.op + " on " + result.subject.backend].insert(output);
    }
  }
  for (const auto& [kernel, outputs] : unchecked) {
    lines.push_back(fmt::format("Unchecked outputs of {}: {}", kernel, fmt::join(outputs, ", ")));
  }
}

void add_unchecked_by_backend(std::vector<std::string>& lines, const Results& results) {
  std::map<std::string, std::size_t> passed_over;
  std::map<std::string, std::size_t> unjudged;
  std::map<std::pair<std::string_view, std::string_view>, bool> accepts_type;
  for (const auto& [subject, level, judgement, replay, known] : results.accuracy) {
    if (judgement.is_skipped()) ++passed_over[subject.backend];
    if (judgement.verdict == Verdict::pass && judgement.unjudged_elements > 0)
      unjudged[subject.backend] += judgement.unjudged_elements;
    if (judgement.is_skipped() || is_accepted(judgement))
      accepts_type[{subject.backend, subject.dtype}] |= is_accepted(judgement);
  }
  std::map<std::string, ExternalKernels> external;
  for (const Origin& origin : results.origins) {
    for (const auto& [backend, kernels] : origin.scope.external) {
      external[backend] |= kernels;
    }
  }
  std::map<std::string, std::vector<std::string>> gaps;
  for (const auto& [backend, count] : passed_over) {
    gaps[backend].push_back(counted(count, "case") + " declined or passed over");
  }
  for (const auto& [backend, count] : unjudged) {
    gaps[backend].push_back(counted(count, "element") +
                            " of passing cases, whose errors have no known size");
  }
  for (const auto& [kernel, accepts] : accepts_type) {
    if (!accepts)
      gaps[std::string(kernel.first)].push_back(fmt::format("all of {}", kernel.second));
  }
  for (const auto& [backend, kernels] : external) {
    if (!kernels.ran_on_views) gaps[backend].emplace_back("strided layouts");
    if (kernels.allocates_outputs)
      gaps[backend].emplace_back("the bounds of the outputs that it allocates");
  }
  for (const auto& [backend, parts] : gaps) {
    lines.push_back(fmt::format("Not checked on {}: {}", backend, fmt::join(parts, "; ")));
  }
}

void add_screened(std::vector<std::string>& lines, const Results& results) {
  struct Totals {
    std::size_t cases = 0;
    double elements = 0;
    double exact = 0;
  };
  std::map<std::string, Totals> backends;
  for (const auto& [subject, level, judgement, replay, known] : results.accuracy) {
    if (judgement.screened.empty()) continue;
    Totals& totals = backends[subject.backend];
    ++totals.cases;
    for (const auto& [name, output] : judgement.screened) {
      totals.elements += static_cast<double>(output.elements);
      totals.exact += static_cast<double>(output.exact_elements);
    }
  }
  for (const auto& [backend, totals] : backends) {
    lines.push_back(fmt::format(
        "Screened on {}: {}, with every element compared and {} of them judged exactly", backend,
        counted(totals.cases, "large case"), small_percent(totals.exact / totals.elements)));
  }
}

void add_allowances(std::vector<std::string>& lines, const Results& results) {
  std::map<std::string, std::set<std::string>> allowed;
  for (const auto& [subject, level, judgement, replay, known] : results.accuracy) {
    if (!subject.allow.empty())
      allowed[subject.op].insert(subject.allow.begin(), subject.allow.end());
  }
  for (const auto& [op, names] : allowed) {
    lines.push_back(fmt::format("Allowed for {}: {}", op, fmt::join(names, ", ")));
  }
}

/// A line for each backend, with the figure of its least sensitive operator in each type.
void add_sensitivities(std::vector<std::string>& lines, const Results& results) {
  std::map<std::string, std::map<std::string, double>> backends;
  for (const KernelSensitivity& kernel : kernel_sensitivities(results.accuracy)) {
    double& error = backends[kernel.backend][kernel.dtype];
    error = std::max(error, kernel.error);
  }
  for (const auto& [backend, errors] : backends) {
    std::vector<std::string> parts;
    for (const auto& [dtype, error] : errors) {
      parts.push_back(small_percent(error) + " in " + dtype);
    }
    lines.push_back(fmt::format("Sensitivity on {}: an error of {} would have been caught", backend,
                                fmt::join(parts, ", ")));
  }
}

/// `fail: 3 cases of scale on cpu`, or with the id if `example` is the only one.
std::string heading(std::string_view kind, std::int64_t cases, const Subject& example) {
  return fmt::format("{}: {} on {}", kind,
                     cases == 1 ? example.id : fmt::format("{} cases of {}", cases, example.op),
                     example.backend);
}

}  // namespace

std::string error_of(const WorstElement& worst) {
  const long double error = std::abs(std::strtold(worst.got.c_str(), nullptr) -
                                     std::strtold(worst.expected.c_str(), nullptr));
  if (!std::isfinite(error)) return {};
  if (std::isinf(worst.limit_used))
    return fmt::format("the error is {:.2g}, and none is allowed", error);
  return fmt::format("the error is {:.2g}, {} times the limit of {:.2g}", error,
                     share(worst.limit_used), error / worst.limit_used);
}

std::vector<std::string> zero_output_warnings(const Results& results) {
  std::map<std::string, std::vector<std::string>> zeros;
  for (const auto& [subject, level, judgement, replay, known] : results.accuracy) {
    if (judgement.verdict != Verdict::pass || subject.definition.empty()) continue;
    std::erase_if(zeros.try_emplace(subject.op, judgement.zero_outputs).first->second,
                  [&zero_here = judgement.zero_outputs](const std::string& output) {
                    return std::ranges::count(zero_here, output) == 0;
                  });
  }
  std::vector<std::string> lines;
  for (const auto& [op, outputs] : zeros) {
    if (outputs.empty()) continue;
    lines.push_back(fmt::format("Zero in every case of {}, so that zeros would pass: {}", op,
                                fmt::join(outputs, ", ")));
  }
  return lines;
}

std::vector<std::string> tallies(const Results& results) {
  std::vector<std::string> lines;
  // A benchmark checks only the cases that it times.
  const auto is_evidence = [](const AccuracyResult& result) { return result.subject.is_evidence; };
  const bool is_timed = !results.timing.empty() || !results.comparisons.empty();
  if (!is_timed || std::ranges::any_of(results.accuracy, is_evidence))
    add_sensitivities(lines, results);
  add_tally(lines, "Accuracy", results.accuracy,
            [](const AccuracyResult& result) { return result.judgement.verdict; });
  add_modules(lines, results);
  add_known_failures(lines, results);
  add_unchecked_outputs(lines, results);
  add_unchecked_by_backend(lines, results);
  for (std::string& part : inconclusive_parts(results)) {
    part.front() = static_cast<char>(std::toupper(part.front()));
    lines.push_back(std::move(part));
  }
  add_screened(lines, results);
  add_allowances(lines, results);
  std::ranges::move(zero_output_warnings(results), std::back_inserter(lines));
  add_tally(lines, "Changes", results.changes, &Change::kind);
  add_tally(lines, "Speed", results.comparisons, &Comparison::verdict);
  if (const auto disturbed = std::ranges::count_if(results.timing, &TimingResult::disturbed)) {
    lines.push_back(
        fmt::format("Disturbed: {} of {} timings, whose threads kept waiting for a core", disturbed,
                    results.timing.size()));
  }
  if (status_of(results) == RunStatus::passed_in_part) {
    lines.push_back(fmt::format("Passed in part: {} of {} cases were left out for time.",
                                count_skipped_for_time(results), results.accuracy.size()));
  }
  if (!results.complete) lines.emplace_back("Interrupted: these results are incomplete.");
  return lines;
}

std::string verdict_label(const AccuracyResult& result) {
  return fmt::format("{}{}", result.known ? "known " : "", name_of(result.judgement.verdict));
}

std::vector<std::string> details_of(const Judgement& judgement) {
  std::vector<std::string> lines;
  if (const auto& worst = judgement.worst) {
    const std::string error = error_of(*worst);
    lines = {fmt::format("{}[{}] is {}, expected {}", worst->output, fmt::join(worst->index, ", "),
                         worst->got, worst->expected),
             fmt::format("{}{}wrong elements: {}{}", error, error.empty() ? "" : "; ",
                         judgement.screened.empty() ? "" : "at least ", judgement.wrong_elements),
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
                  .replay = example.replay,
                  .error_map = example.judgement.error_map};
  if (!group.in_common.empty()) finding.details.push_back("all have: " + group.in_common);
  if (!group.patterns.empty()) finding.details.push_back("commonest: " + group.patterns);
  if (group.cases != 1) finding.details.push_back("example: " + subject.id);
  std::ranges::move(details_of(example.judgement), std::back_inserter(finding.details));
  if (const auto& wrong = example.judgement.wrong_outputs; wrong.size() > 1) {
    finding.details.push_back(
        fmt::format("wrong outputs: {}", fmt::join(std::views::keys(wrong), ", ")));
  }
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
  for (const auto& [subject, verdict, time, reason, replay] : results.comparisons) {
    if (verdict != SpeedVerdict::slower || !time) continue;
    findings.push_back({.title = heading(name_of(verdict), 1, subject),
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
