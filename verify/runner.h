#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernelgate/backend.h"
#include "reports/results.h"
#include "verify/limit.h"
#include "verify/problem.h"

namespace kernelgate::verify {

/// A backend, and the level that it is held to.
struct Contender {
  std::shared_ptr<const Backend> backend;
  Level level;
};

/// Without `level`, `strict` if the backend claims it and otherwise `standard`.
Contender contender(std::shared_ptr<const Backend> backend, std::optional<Level> level = {});

/// Runs the problem on each backend and judges the results, which come in the same order. It
/// prints nothing, and an exception from a kernel is that backend's verdict.
std::vector<reports::Judgement> run_and_judge(const Problem& problem,
                                              std::span<const Contender> contenders, int threads);

}  // namespace kernelgate::verify
