#pragma once

#include "verify/selftest/habits.h"

namespace kernelgate::verify {

/// Writes dscale and dbias, and returns the gradient of the main input, which is what was
/// normalised.
template <class Real>
std::vector<Real> sound_norm_gradient(const Habits& habits, const Call& call);

}  // namespace kernelgate::verify
