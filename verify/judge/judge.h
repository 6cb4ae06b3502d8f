#pragma once

#include <span>
#include <vector>

#include "reports/model/results.h"
#include "verify/judge/output_judge.h"
#include "verify/model/case_inputs.h"

namespace kernelgate::verify {

/// By output.
using SignedErrors = std::map<std::string, SignedErrorSum>;

/// A reference that takes more steps than this on a case is screened. So many take about ten
/// seconds on two cores.
inline constexpr double kMostExactWork = 1 << 30;

/// One set of outputs for a case, on the host.
struct KernelOutputs {
  Tensors outputs = {};
  Level level = Level::standard;
  /// Where to add up its signed errors, if anywhere.
  SignedErrors* signed_errors = nullptr;
  /// Whether it is judged only to find the level that it reaches. The sampled limit is the same at
  /// both levels, and is then left out.
  bool is_for_comparison = false;
  double most_exact_work = kMostExactWork;
};

/// Judges every element of each result. Those that agree on the given outputs share one run of
/// the reference.
std::vector<reports::Judgement> judge(const CaseInputs& inputs,
                                      std::span<const KernelOutputs> results);

inline KernelOutputs at_other_level(const KernelOutputs& result) {
  return {result.outputs, result.level == Level::strict ? Level::standard : Level::strict, nullptr,
          true, result.most_exact_work};
}

/// From the judgements of the same outputs at `level`, and at the other level. Nothing for a case
/// that is passed over.
std::optional<reports::LevelReached> level_reached(Level level, const reports::Judgement& at_level,
                                                   const reports::Judgement& other);

/// Judges outputs made anywhere. Absent ones are listed as unchecked, and where they are given, the
/// reference's own stand in. Throws Error if one has the wrong type or shape, or there is none.
reports::Judgement judge_stored(const CaseInputs& inputs, const KernelOutputs& result);

/// For outputs of a defined operator whose values have failed, adds to the message what the limit
/// was made of, and what they would pass with. It leaves any other judgement as it is.
void explain(const CaseInputs& inputs, const KernelOutputs& result, reports::Judgement& judgement);

}  // namespace kernelgate::verify
