#pragma once

#include <cstdint>
#include <memory>

#include "kernelgate/backend.h"

namespace kernelgate {

inline Backend::Traits cuda_sim_traits() {
  return {.name = "cuda-sim",
          .device = Device::cuda,
          .description = "the CUDA kernels on a simulated GPU; never timed",
          .strict = true,
          .simulated = true};
}

/// `seed` fixes the order in which threads and blocks run.
std::shared_ptr<Backend> make_cuda_sim_backend(std::uint64_t seed = 0);

}  // namespace kernelgate
