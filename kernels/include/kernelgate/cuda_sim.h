#pragma once

#include "kernelgate/backend.h"

namespace kernelgate {

/// The `cuda-sim` backend, of the target kernelgate::cuda_sim. `seed` fixes the order in which
/// threads and blocks run. In a build without the CUDA toolkit it is unavailable.
std::shared_ptr<Backend> make_cuda_sim_backend(std::uint64_t seed = 0);

}  // namespace kernelgate
