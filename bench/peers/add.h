#pragma once

#include "kernelgate/context.h"

namespace kernelgate::cpu {

/// sum += term, for the unfused chain. In place, it moves the fewest bytes that an add can.
void add_to(const Context& context, const Tensor& sum, const Tensor& term);

}  // namespace kernelgate::cpu
