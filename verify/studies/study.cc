#include "verify/studies/study.h"

namespace kernelgate::verify {

std::optional<StudyRun::CallResult> StudyRun::call(const Problem& problem, std::string_view step) {
  KernelRun one = run_kernel(problem, all_.contender, Guard::start, options_);
  one.signed_errors.emplace();
  judge_values(problem, {&one, 1});
  return record(std::move(one), step);
}

std::optional<StudyRun::CallResult> StudyRun::call_unjudged(const Problem& problem,
                                                            std::string_view step) {
  return record(run_kernel(problem, all_.contender, Guard::start, options_), step);
}

std::optional<StudyRun::CallResult> StudyRun::record(KernelRun one, std::string_view step) {
  if (is_failure(one.judgement.verdict)) {
    std::string& message = one.judgement.message;
    message = std::string(step).append(message.empty() ? "" : ": ").append(message);
  }
  merge(all_.judgement, std::move(one.judgement));
  if (!one.outputs || is_settled(all_.judgement)) return std::nullopt;
  return CallResult{std::move(*one.outputs), one.signed_errors.value_or(SignedErrors())};
}

const Study* study_of(const Case& description) {
  for (const Study* study : description.op->cases.studies) {
    if (description.options.contains(study->name)) return study;
  }
  return nullptr;
}

}  // namespace kernelgate::verify
