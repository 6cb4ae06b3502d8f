#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/model/modules.h"
#include "reports/render/findings.h"
#include "reports/render/table.h"
#include "reports/render/terminal.h"

namespace kernelgate::reports {
namespace {

void print_finding(std::ostream& out, const Finding& finding) {
  out << finding.title << '\n';
  for (const std::string& line : finding.details) {
    out << "  " << line << '\n';
  }
  if (!finding.replay.empty()) out << "  replay: " << finding.replay << '\n';
  out << '\n';
}

/// For each operator and backend, a line for each of the commonest things that `reason_of` says.
template <class ReasonOf>
void print_counted(std::ostream& out, const Results& results, const ReasonOf& reason_of) {
  constexpr std::size_t kMostLines = 5;
  std::map<std::string, std::map<std::string, int>> kernels;
  for (const AccuracyResult& result : results.accuracy) {
    const std::string reason = reason_of(result.judgement);
    if (!reason.empty()) ++kernels[result.subject.op + " on " + result.subject.backend][reason];
  }
  for (const auto& [kernel, counts] : kernels) {
    std::vector<std::pair<std::string, int>> lines(counts.begin(), counts.end());
    std::ranges::sort(lines, {},
                      [](const auto& line) { return std::pair(-line.second, line.first); });
    for (; lines.size() > kMostLines; lines.pop_back()) {
      lines[kMostLines - 1].first = "passed over for other reasons";
      lines[kMostLines - 1].second += lines.back().second;
    }
    for (const auto& [reason, count] : lines) {
      out << fmt::format("{} of {} {}\n", counted(count, "case"), kernel, reason);
    }
  }
}

/// Explains the verdicts `advisory` and `unsupported`, of which a run may have many.
void print_glosses(std::ostream& out, const Results& results) {
  const auto advisory =
      std::ranges::find(results.accuracy, Verdict::advisory,
                        [](const AccuracyResult& result) { return result.judgement.verdict; });
  if (advisory != results.accuracy.end()) {
    out << "advisory: wrong only where the level does not judge, such as near overflow. The "
           "first:\n  "
        << advisory->replay << '\n';
  }
  const auto lacking = std::ranges::count_if(results.accuracy, [](const AccuracyResult& result) {
    return result.judgement.verdict == Verdict::unsupported && !result.judgement.is_skipped();
  });
  if (lacking > 0) {
    out << fmt::format("unsupported: {} of an operator or type that the backend lacks\n",
                       counted(lacking, "case"));
  }
}

}  // namespace

void print_findings(std::ostream& out, const Results& results) {
  for (const Finding& finding : findings_of(results)) {
    print_finding(out, finding);
  }
  // The tallies name each module that was not judged.
  if (std::ranges::all_of(results.accuracy, is_of_module)) return;
  // The other verdicts, and unchecked outputs, are spelled out only in a small run, such as their
  // own replay.
  constexpr std::size_t kSmallRun = 10;
  for (const AccuracyResult& result : results.accuracy) {
    const Verdict verdict = result.judgement.verdict;
    if (results.accuracy.size() <= kSmallRun && verdict != Verdict::pass && !is_failure(verdict)) {
      print_finding(out, finding_of({.cases = 1, .example = result}));
    }
    if (results.accuracy.size() <= kSmallRun && !result.judgement.unchecked.empty()) {
      out << fmt::format("unchecked in {}: {}\n", result.subject.id,
                         fmt::join(result.judgement.unchecked, ", "));
    }
  }
  if (results.accuracy.size() > kSmallRun) print_glosses(out, results);
  print_counted(out, results, [](const Judgement& judgement) {
    const bool is_allowed = !judgement.repeatable && !is_failure(judgement.verdict);
    return is_allowed ? "gave other bits on a second run, which standard allows" : "";
  });
  print_counted(out, results, [](const Judgement& judgement) {
    return judgement.is_skipped() ? judgement.message : "";
  });
}

}  // namespace kernelgate::reports
