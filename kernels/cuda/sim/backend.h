#pragma once

#include "kernelgate/cuda_sim.h"

namespace kernelgate {

inline Backend::Traits cuda_sim_traits() {
  return {.name = "cuda-sim",
          .device = Device::cuda,
          .description = "the CUDA kernels on a simulated GPU; never timed",
          .strict = true,
          .fidelity = Fidelity::simulated};
}

}  // namespace kernelgate
