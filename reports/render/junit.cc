#include <fmt/format.h>
#include <fmt/ranges.h>

#include <pugixml.hpp>
#include <sstream>

#include "reports/render/findings.h"
#include "reports/render/formats.h"

namespace kernelgate::reports {
namespace {

/// XML has no way to write most control characters, or U+FFFE and U+FFFF.
std::string legal(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const bool is_reserved = text.starts_with("\xEF\xBF\xBE") || text.starts_with("\xEF\xBF\xBF");
    const bool is_control =
        static_cast<unsigned char>(text[0]) < ' ' && text[0] != '\n' && text[0] != '\t';
    result += is_reserved || is_control ? "\uFFFD" : text.substr(0, 1);
    text.remove_prefix(is_reserved ? 3 : 1);
  }
  return result;
}

enum class Outcome : std::uint8_t { failure, error, skipped, passed };

struct Test {
  std::string suite;
  std::string name;
  Outcome outcome;
  std::string message;
  std::string replay = {};
};

class Document {
 public:
  Document() : all_(start(document_, "testsuites", "kernelgate")) {}

  void add(const Test& test) {
    pugi::xml_node& suite = suites_[test.suite];
    if (!suite) suite = start(all_, "testsuite", test.suite);
    pugi::xml_node node = suite.append_child("testcase");
    node.append_attribute("classname") = legal(test.suite).c_str();
    // Readers of JUnit keep one test of each name, and merged runs can share a case.
    const int copy = ++copies_[{test.suite, test.name}];
    node.append_attribute("name") =
        legal(copy == 1 ? test.name : fmt::format("{} ({})", test.name, copy)).c_str();
    count(suite, "tests");
    if (test.outcome == Outcome::passed) return;
    const auto& [tag, counter] = kOutcomes[static_cast<std::size_t>(test.outcome)];
    count(suite, counter);
    pugi::xml_node why = node.append_child(tag);
    why.append_attribute("message") = legal(test.message).c_str();
    if (test.outcome == Outcome::skipped) return;
    why.text() =
        legal(test.message + (test.replay.empty() ? "" : "\nreplay: " + test.replay)).c_str();
  }

  std::string text() const {
    std::ostringstream out;
    document_.save(out, " ");
    return out.str();
  }

 private:
  static constexpr std::array<std::pair<const char*, const char*>, 3> kOutcomes{
      {{"failure", "failures"}, {"error", "errors"}, {"skipped", "skipped"}}};

  static pugi::xml_node start(pugi::xml_node parent, const char* tag, const std::string& name) {
    pugi::xml_node node = parent.append_child(tag);
    node.append_attribute("name") = legal(name).c_str();
    for (const char* counter : {"tests", "failures", "errors", "skipped"}) {
      node.append_attribute(counter) = 0;
    }
    return node;
  }

  void count(pugi::xml_node suite, const char* counter) const {
    for (const pugi::xml_node node : {suite, all_}) {
      node.attribute(counter) = node.attribute(counter).as_int() + 1;
    }
  }

  pugi::xml_document document_;
  pugi::xml_node all_;
  std::map<std::string, pugi::xml_node> suites_;
  std::map<std::pair<std::string, std::string>, int> copies_;
};

Outcome outcome_of(const AccuracyResult& result) {
  const Verdict verdict = result.judgement.verdict;
  if (result.is_new_failure()) return verdict == Verdict::fail ? Outcome::failure : Outcome::error;
  return verdict == Verdict::pass ? Outcome::passed : Outcome::skipped;
}

std::string suite_of(std::string_view kind, const Subject& subject) {
  return fmt::format("{}.{}.{}", kind, subject.backend, subject.op);
}

}  // namespace

std::string junit_xml(const Results& results) {
  Document document;
  for (const AccuracyResult& result : results.accuracy) {
    std::vector<std::string> lines = details_of(result.judgement);
    lines.insert(lines.begin(), verdict_label(result) + " at " + result.level);
    document.add({suite_of("accuracy", result.subject), result.subject.id, outcome_of(result),
                  fmt::format("{}", fmt::join(lines, "\n")), result.replay});
  }
  for (const auto& [subject, verdict, time, reason, replay] : results.comparisons) {
    Test test{suite_of("speed", subject), subject.id, Outcome::passed, "inconclusive: " + reason,
              replay};
    if (verdict == SpeedVerdict::inconclusive) test.outcome = Outcome::skipped;
    if (verdict == SpeedVerdict::slower) {
      test.outcome = Outcome::failure;
      test.message = time ? "slower: " + slowdown(*time) : "slower";
    }
    document.add(test);
  }
  for (const auto& [subject, kind, detail, replay] : results.changes) {
    if (kind == ChangeKind::fixed) continue;
    document.add({suite_of("changes", subject), subject.id,
                  is_regression(kind) ? Outcome::failure : Outcome::skipped,
                  fmt::format("{}: {}", name_of(kind), detail), replay});
  }
  // A reader of this file takes the absence of failures for a pass.
  const RunStatus status = status_of(results);
  if (status != RunStatus::passed && status != RunStatus::failed) {
    document.add({"run", "whole", is_pass(status) ? Outcome::skipped : Outcome::error,
                  std::string(title_of(status))});
  }
  return document.text();
}

}  // namespace kernelgate::reports
