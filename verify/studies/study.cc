#include "verify/studies/study.h"

#include "text/hash.h"
#include "verify/cases/input_maker.h"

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

bool StudyRun::call_in_a_row(const Problem& problem, std::string_view step) {
  const bool is_first = !staged_;
  const bool fits = staged_ && staged_->fits(problem);
  if (fits) staged_->refill(problem);
  KernelRun one = is_first || fits ? run_kernel(problem, all_.contender, staged_, options_)
                                   : run_kernel(problem, all_.contender, Guard::start, options_);
  judge_values(problem, {&one, 1});
  const reports::Verdict verdict = one.judgement.verdict;
  if (!is_first && verdict != reports::Verdict::pass && !is_failure(verdict)) return true;
  return record(std::move(one), step).has_value();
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

bool is_worth_running(const Study& study, const Operator& op, DType dtype) {
  // A graph does not tell the last rounding's error from the arithmetic's, which may lean one way
  // and in wider types drowns it.
  const bool is_drowned =
      &study == &rounding_bias_study() && op.reference.is_graph && size_of(dtype) != 2;
  return is_float(dtype) && !is_drowned;
}

void vary_factors(Problem& problem, std::uint64_t seed) {
  for (const std::string_view name : problem.op->cases.factors) {
    const double share = 0.5 + static_cast<double>(stable_hash(name, seed) >> 40) * 0x1p-25;
    if (is_scalar_input(problem.schema(), name)) {
      const Tensor& scalar = problem.inputs.find(name)->second.front();
      reference::write(scalar, 0, reference::read(scalar, 0) * share);
    } else {
      const auto value = static_cast<float>(problem.call().real(name) * share);
      problem.attributes[std::string(name)] = static_cast<double>(value);
    }
  }
}

const Study* study_named(const Operator& op, std::string_view name) {
  for (const Study* study : {&same_buffers_study(), &changing_shapes_study()}) {
    if (name == study->name) return study;
  }
  const auto found = std::ranges::find(op.cases.studies, name, &Study::name);
  return found == op.cases.studies.end() ? nullptr : *found;
}

const Study* study_of(const Case& description) {
  for (const auto& [name, value] : description.options) {
    if (const Study* study = value.empty() ? study_named(*description.op, name) : nullptr)
      return study;
  }
  return nullptr;
}

}  // namespace kernelgate::verify
