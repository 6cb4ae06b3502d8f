// The studies that know particular operators' arguments.
#pragma once

#include "verify/studies/study.h"

namespace kernelgate::verify {

/// For an operator that draws a dropout mask.
const Study& mask_statistics_study();
/// For the four operators of an optimiser's step.
const Study& training_steps_study();

}  // namespace kernelgate::verify
