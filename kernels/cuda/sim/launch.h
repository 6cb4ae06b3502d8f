#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "kernels/cuda/grid.h"
#include "kernels/cuda/sim/global_memory.h"

namespace kernelgate::cuda_sim {

/// What the simulator knows of a kernel's type.
struct Variant {
  std::string name;
  LaunchBounds bounds;
  std::size_t argument_bytes;
};

struct Launch {
  const Variant& variant;
  Grid grid;
  /// The code of one thread.
  std::function<void()> body;
};

/// Runs every block, in an order that `seed` fixes. Throws Error for a launch that a GPU with these
/// limits would refuse, and at the first fault.
void run_launch(const Launch& launch, const GpuLimits& limits, const GlobalMemory& memory,
                std::uint64_t seed);

}  // namespace kernelgate::cuda_sim
