#pragma once

#include <string_view>

#include "verify/model/cost.h"

namespace kernelgate::verify {

/// Throws Error, naming `what`, if this process lacks the memory to check a call while so many
/// `copies` of all its tensors exist. Otherwise returns how many times that fits.
double require_memory(const Cost& cost, std::size_t copies, std::string_view what);

}  // namespace kernelgate::verify
