// The test that kernels usually get, for comparison with the gate.
#pragma once

#include "verify/execute/kernel_run.h"
#include "verify/sweep/case.h"

namespace kernelgate::verify {

/// Ordinary attributes and normal data in each floating-point type, on a few powers of two.
std::vector<Case> usual_cases(const Operator& op);

/// One run, held to the rounded reference with the defaults of torch.testing.assert_close. A
/// dropout mask is taken as it comes, if its keep rate is within 0.05. Only the verdict is set.
reports::Judgement usual_test(const CaseInputs& inputs, const BackendUnderTest& tested,
                              const RunOptions& options);

}  // namespace kernelgate::verify
