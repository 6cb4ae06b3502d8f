// The multi-call tests that know particular operators' arguments.
#pragma once

#include "verify/multi_call/multi_call_test.h"

namespace kernelgate::verify {

/// For an operator that draws a dropout mask.
const MultiCallTest& mask_statistics_test();
/// For the four operators of an optimiser's step.
const MultiCallTest& training_steps_test();

}  // namespace kernelgate::verify
