#include "verify/studies/study.h"

#include "verify/recipe.h"

namespace kernelgate::verify {

std::optional<Inquiry::Answered> Inquiry::call(const Problem& problem, std::string_view step) {
  Attempt one = attempt(problem, all_.contender, Guard::start, options_);
  one.leans.emplace();
  judge_values(problem, {&one, 1});
  return record(std::move(one), step);
}

std::optional<Inquiry::Answered> Inquiry::call_unjudged(const Problem& problem,
                                                        std::string_view step) {
  return record(attempt(problem, all_.contender, Guard::start, options_), step);
}

std::optional<Inquiry::Answered> Inquiry::record(Attempt one, std::string_view step) {
  if (is_failure(one.judgement.verdict)) {
    std::string& message = one.judgement.message;
    message = std::string(step).append(message.empty() ? "" : ": ").append(message);
  }
  merge(all_.judgement, std::move(one.judgement));
  if (!one.outputs || is_settled(all_.judgement)) return std::nullopt;
  return Answered{std::move(*one.outputs), one.leans.value_or(Leans())};
}

const Study* study_of(const Case& description) {
  for (const Study* study : recipe_for(*description.schema).studies) {
    if (description.options.contains(study->name)) return study;
  }
  return nullptr;
}

}  // namespace kernelgate::verify
