#pragma once

#include <functional>

#include "verify/sweep/case.h"

namespace kernelgate::verify {

/// Tries smaller and plainer cases on `still_fails`, a bounded number of times. The last that it
/// accepts is the simplest. The operator may refuse some of them.
void shrink(Case start, const std::function<bool(const Case&)>& still_fails);

}  // namespace kernelgate::verify
