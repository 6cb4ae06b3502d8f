#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "reports/table.h"
#include "reports/terminal.h"

namespace kernelgate::reports {
namespace {

void print_details(std::ostream& out, const AccuracyResult& result) {
  const Judgement& judgement = result.judgement;
  if (const auto& worst = judgement.worst) {
    out << fmt::format("  {}[{}] is {}, expected {}\n", worst->output,
                       fmt::join(worst->index, ", "), worst->got, worst->expected)
        << fmt::format("  off by {:.4g} ULP, {} times its limit; wrong elements: {}\n", worst->ulps,
                       share(worst->limit_used), judgement.wrong_elements)
        << "  pattern: " << worst->pattern << '\n';
  }
  std::istringstream message(judgement.message);
  for (std::string line; std::getline(message, line);) {
    out << "  " << line << '\n';
  }
  out << "  replay: " << result.replay << '\n';
}

void print_heading(std::ostream& out, const AccuracyResult& result, std::string_view what) {
  out << fmt::format("{}: {} on {}, at {}\n", name_of(result.judgement.verdict), what,
                     result.subject.backend, result.level);
}

void print_group(std::ostream& out, const FailureGroup& group) {
  const AccuracyResult& example = group.example;
  if (group.cases == 1) {
    print_heading(out, example, example.subject.id);
  } else {
    print_heading(out, example, fmt::format("{} cases of {}", group.cases, example.subject.op));
    if (!group.in_common.empty()) out << "  all have: " << group.in_common << '\n';
    if (!group.patterns.empty()) out << "  commonest: " << group.patterns << '\n';
    out << "  example: " << example.subject.id << '\n';
  }
  print_details(out, example);
  if (!group.case_file.empty()) out << "  saved: " << group.case_file << '\n';
  out << '\n';
}

/// One line for each operator and backend that `reason_of` has something to say about.
template <class ReasonOf>
void print_counted(std::ostream& out, const Results& results, const ReasonOf& reason_of) {
  std::map<std::string, std::pair<int, std::string>> lines;
  for (const AccuracyResult& result : results.accuracy) {
    std::string reason = reason_of(result.judgement);
    if (reason.empty()) continue;
    const std::string kernel = result.subject.op + " on " + result.subject.backend;
    ++lines.try_emplace(kernel, 0, std::move(reason)).first->second.first;
  }
  for (const auto& [kernel, line] : lines) {
    out << fmt::format("{} cases of {} {}\n", line.first, kernel, line.second);
  }
}

/// Says what the two verdicts mean that neither pass nor fail, and come in numbers.
void print_glosses(std::ostream& out, const Results& results) {
  const auto advisory =
      std::ranges::find(results.accuracy, Verdict::advisory,
                        [](const AccuracyResult& one) { return one.judgement.verdict; });
  if (advisory != results.accuracy.end()) {
    out << "advisory: wrong only where the level does not judge, such as near overflow. The "
           "first:\n  "
        << advisory->replay << '\n';
  }
  const auto lacking = std::ranges::count_if(results.accuracy, [](const AccuracyResult& one) {
    return one.judgement.verdict == Verdict::unsupported &&
           !one.judgement.message.starts_with(kPassedOver);
  });
  if (lacking > 0) {
    out << fmt::format("unsupported: {} cases are of an operator or type that the backend lacks\n",
                       lacking);
  }
}

}  // namespace

void print_findings(std::ostream& out, const Results& results) {
  for (const FailureGroup& group : results.failures) {
    print_group(out, group);
  }
  // The other verdicts are spelled out only in a small run, such as their own replay.
  constexpr std::size_t kSmallRun = 10;
  for (const AccuracyResult& result : results.accuracy) {
    const Verdict verdict = result.judgement.verdict;
    if (results.accuracy.size() <= kSmallRun && verdict != Verdict::pass && !is_failure(verdict)) {
      print_heading(out, result, result.subject.id);
      print_details(out, result);
      out << '\n';
    }
    if (!result.judgement.unchecked.empty()) {
      out << fmt::format("unchecked in {}: {}\n", result.subject.id,
                         fmt::join(result.judgement.unchecked, ", "));
    }
  }
  if (results.accuracy.size() > kSmallRun) print_glosses(out, results);
  print_counted(out, results, [](const Judgement& one) {
    const bool is_allowed = !one.repeatable && !is_failure(one.verdict);
    return is_allowed ? "gave other bits on a second run, which standard allows" : "";
  });
  print_counted(out, results, [](const Judgement& one) {
    const bool is_news = !has_run(one.verdict) && one.message.starts_with(kPassedOver);
    return is_news ? "were " + one.message : "";
  });
}

}  // namespace kernelgate::reports
