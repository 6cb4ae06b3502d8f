#pragma once

#include "kernelgate/backend.h"

namespace kernelgate {

/// Throws Error unless Backend::copy takes these two.
void require_copyable(const Backend& backend, const Tensor& from, const Tensor& to);

}  // namespace kernelgate
