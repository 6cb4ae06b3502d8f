#pragma once

#include <span>
#include <vector>

#include "verify/execute/kernel_run.h"

namespace kernelgate::verify {

/// Runs the case twice on each backend, and judges the results, which come in the same order. It
/// prints nothing, and an exception from a kernel is that backend's verdict.
std::vector<reports::Judgement> run_and_judge(const CaseInputs& inputs,
                                              std::span<const BackendUnderTest> tested_backends,
                                              const RunOptions& options);

}  // namespace kernelgate::verify
