#pragma once

#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {

/// The `mask` of a gradient, unless the case is of inference.
void make_mask(InputMaker& make);

}  // namespace kernelgate::verify
