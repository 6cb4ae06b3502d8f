#pragma once

#include <string_view>

#include "verify/case.h"
#include "verify/problem.h"

namespace kernelgate::verify {

/// Throws Error, naming `what`, if this process cannot have `bytes` more of memory. Otherwise
/// returns how many times that fits.
double require_memory(double bytes, std::string_view what);

/// The same, for checking one case while so many `copies` of all its tensors exist.
double require_memory(const Case& description, std::size_t copies);
double require_memory(const Problem& problem, std::size_t copies, std::string_view what);

}  // namespace kernelgate::verify
