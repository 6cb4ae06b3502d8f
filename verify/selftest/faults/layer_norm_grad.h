#pragma once

#include "verify/selftest/kernel_behavior.h"

namespace kernelgate::verify {

/// Writes dscale and dbias, and returns the gradient of the main input, which is what was
/// normalised.
template <class Real>
std::vector<Real> sound_norm_gradient(const KernelBehavior& behavior, const Call& call);

}  // namespace kernelgate::verify
