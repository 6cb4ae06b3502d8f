#pragma once

#include <string_view>

#include "verify/case.h"
#include "verify/problem.h"

namespace kernelgate::verify {

/// Throws Error, naming `what`, if this process cannot have `bytes` more of memory.
void require_memory(double bytes, std::string_view what);

/// The same, for checking one case on so many backends at once.
void require_memory(const Case& description, std::size_t backends);
void require_memory(const Problem& problem, std::size_t backends, std::string_view what);

}  // namespace kernelgate::verify
