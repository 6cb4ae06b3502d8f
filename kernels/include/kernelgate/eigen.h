#pragma once

#include "kernelgate/backend.h"

namespace kernelgate {

/// The `eigen` backend, of the target kernelgate::eigen: each operator written plainly, for the
/// compiler's baseline instruction set.
std::shared_ptr<Backend> make_eigen_backend();

}  // namespace kernelgate
