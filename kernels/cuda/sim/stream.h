#pragma once

#include <span>
#include <string>

#include "kernelgate/context.h"
#include "kernels/cuda/sim/launch.h"
#include "kernels/emulation/kernel_name.h"

#define KERNELGATE_CUDA kernelgate::cuda_sim

namespace kernelgate::cuda_sim {

class SimulatedGpu;

/// Enters a kernel in all_variants().
const Variant* add_variant(Variant variant);

/// Made at start-up for every kernel that the code can launch, so no list of them can fall behind.
template <class Kernel>
inline const Variant* const kVariantOf =
    add_variant({emulation::kernel_name<Kernel>(), kBoundsOf<Kernel>, sizeof(Kernel)});

/// kernels/cuda/gpu/stream.h for the simulator. Work is done by the time that a function returns.
class Stream {
 public:
  /// `context` must be of the `cuda-sim` backend.
  explicit Stream(Context& context);

  const GpuLimits& limits() const;
  void* workspace(std::int64_t bytes) { return context_.workspace(bytes); }

  template <class Kernel>
  void launch(const Grid& grid, const Kernel& kernel) {
    static_assert(std::is_trivially_copyable_v<Kernel>, "a GPU gets a copy of the bytes");
    run({*kVariantOf<Kernel>, grid, std::cref(kernel)});
  }

  void zero(void* memory, std::int64_t bytes) const;
  void copy(void* to, const void* from, std::int64_t bytes) const;
  void fetch(void* to, const void* from, std::int64_t bytes) const;

 private:
  void run(const Launch& launch) const;

  Context& context_;
  const SimulatedGpu& gpu_;
};

}  // namespace kernelgate::cuda_sim
