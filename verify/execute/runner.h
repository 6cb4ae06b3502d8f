#pragma once

#include <span>
#include <vector>

#include "verify/execute/kernel_run.h"

namespace kernelgate::verify {

/// Runs the problem twice on each backend, and judges the results, which come in the same order. It
/// prints nothing, and an exception from a kernel is that backend's verdict.
std::vector<reports::Judgement> run_and_judge(const Problem& problem,
                                              std::span<const Contender> contenders,
                                              const RunOptions& options);

}  // namespace kernelgate::verify
