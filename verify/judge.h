#pragma once

#include <span>
#include <vector>

#include "reports/results.h"
#include "verify/output_judge.h"
#include "verify/problem.h"

namespace kernelgate::verify {

/// By output.
using Leans = std::map<std::string, Lean>;

/// One set of outputs for a problem, on the host.
struct Answer {
  Tensors outputs = {};
  Level level = Level::standard;
  /// Where to add up its signed errors, if anywhere.
  Leans* leans = nullptr;
};

/// Judges every element of each answer. Answers that agree on the given outputs share one run of
/// the reference.
std::vector<reports::Judgement> judge(const Problem& problem, std::span<const Answer> answers);

constexpr Level other_level(Level level) {
  return level == Level::strict ? Level::standard : Level::strict;
}

/// From the judgements of the same outputs at `level`, and at the other level.
reports::Reach reach_of(Level level, const reports::Judgement& own,
                        const reports::Judgement& other);

/// Judges outputs made anywhere. Absent ones are listed as unchecked, and where they are given, the
/// reference's own stand in. Throws Error if one has the wrong type or shape, or there is none.
reports::Judgement judge_stored(const Problem& problem, const Answer& answer);

}  // namespace kernelgate::verify
