#pragma once

#include <span>
#include <vector>

#include "reports/results.h"
#include "verify/limit.h"
#include "verify/problem.h"

namespace kernelgate::verify {

/// One set of outputs for a problem, on the host.
struct Answer {
  Tensors outputs = {};
  Level level = Level::standard;
};

/// Judges every element of each answer. Answers that agree on the given outputs share one run of
/// the reference.
std::vector<reports::Judgement> judge(const Problem& problem, std::span<const Answer> answers);

/// Judges outputs made anywhere. Absent ones are listed as unchecked, and where they are given, the
/// reference's own stand in. Throws Error if one has the wrong type or shape, or there is none.
reports::Judgement judge_stored(const Problem& problem, const Answer& answer);

}  // namespace kernelgate::verify
