#pragma once

#include <functional>

#include "verify/case.h"

namespace kernelgate::verify {

/// Looks for a smaller and plainer case that `still_fails`, and gives the last that it found. That
/// may be asked about cases which the operator refuses, and is asked a bounded number of times.
Case shrink(Case start, const std::function<bool(const Case&)>& still_fails);

}  // namespace kernelgate::verify
