#include "engine/absent_outputs.h"

#include <fmt/format.h>

#include "reports/model/summary.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::engine {
namespace {

/// What may rightly decide which outputs a function returns: the tensors that the call has, their
/// types, which a switch may change, and flags such as is_test.
std::string form_of_call(const verify::Case& description) {
  const verify::CaseInputs inputs = placeholder_inputs(description);
  std::string form = fmt::format("{} {}", description.op->name(), name_of(description.dtype));
  for (const auto& [name, value] : description.options) {
    if (name.starts_with("no_") || std::ranges::count(description.op->cases.switches, name) != 0)
      form += " " + name;
  }
  for (const AttributeSpec& spec : description.schema().attributes) {
    if (spec.kind == AttributeKind::boolean) form += inputs.call().flag(spec.name) ? " 1" : " 0";
  }
  return form;
}

void fail_among(std::span<reports::AccuracyResult* const> alike, const Session& session,
                const verify::BackendUnderTest& tested) {
  const reports::AccuracyResult fullest =
      *std::ranges::min(alike, {}, [](const reports::AccuracyResult* result) {
        return std::pair(result->judgement.unchecked.size(), elements_of(result->subject));
      });
  for (reports::AccuracyResult* result : alike) {
    const std::vector<std::string>& unchecked = result->judgement.unchecked;
    const auto absent = std::ranges::find_if(unchecked, [&](const std::string& output) {
      return std::ranges::count(fullest.judgement.unchecked, output) == 0;
    });
    if (absent == unchecked.end()) continue;
    result->judgement = {.verdict = reports::Verdict::fail,
                         .check = reports::Check::absent_output,
                         .reaches = reports::LevelReached::none,
                         .message = fmt::format("the function did not return {}, as it did for {}",
                                                *absent, fullest.subject.id)};
    result->replay = session.replay_of(std::array{fullest.subject, result->subject}, tested);
  }
}

}  // namespace

void fail_absent_outputs(Session& session, std::span<const verify::BackendUnderTest> backends) {
  std::vector<reports::AccuracyResult>& results = session.results().accuracy;
  const auto is_whole = [](const reports::AccuracyResult& result) {
    return result.judgement.unchecked.empty();
  };
  if (!session.options().case_files.empty() || std::ranges::all_of(results, is_whole)) return;
  for (const verify::BackendUnderTest& tested : backends) {
    std::map<std::string, std::vector<reports::AccuracyResult*>> by_form;
    for (reports::AccuracyResult& result : results) {
      const reports::Verdict verdict = result.judgement.verdict;
      if (result.subject.backend != tested.backend->name() || !has_run(verdict) ||
          is_failure(verdict) || !has_elements(result.subject)) {
        continue;
      }
      const verify::Case description = verify::parse_case(session.operators(), result.subject.id);
      // A multi-call test mixes calls of several forms, so it belongs to none.
      if (multi_call_test_of(description) == nullptr)
        by_form[form_of_call(description)].push_back(&result);
    }
    for (const auto& [form, alike] : by_form) {
      fail_among(alike, session, tested);
    }
  }
}

}  // namespace kernelgate::engine
