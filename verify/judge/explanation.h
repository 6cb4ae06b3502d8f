#pragma once

#include "verify/judge/judge.h"

namespace kernelgate::verify {

/// For outputs of a defined operator whose values have failed, adds to the message what the limit
/// was made of, and what they would pass with. It leaves any other judgement as it is.
void explain(const CaseInputs& inputs, const KernelOutputs& result, reports::Judgement& judgement);

}  // namespace kernelgate::verify
