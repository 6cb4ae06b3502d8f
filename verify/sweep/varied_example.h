#pragma once

#include "verify/model/signature.h"

namespace kernelgate::verify {

/// An integer or bool example with other values, in i64. An element that is outside the
/// variation's range, such as a label that is ignored, stays as it is.
Tensor varied_example(const Tensor& example, const Variation& variation, std::uint64_t key);

}  // namespace kernelgate::verify
