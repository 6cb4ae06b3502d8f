// What a launch asks for, and what a GPU allows. The real and the simulated build share these.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/arithmetic.h"

namespace kernelgate {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;
/// The threads of a block, unless a kernel has a reason for another number.
inline constexpr int kBlock = 256;
/// The most shared memory that a kernel gets without asking the runtime for more.
inline constexpr std::int64_t kDefaultSharedBytes = 48 << 10;

/// A launch in one dimension.
struct Grid {
  std::int64_t blocks = 1;
  int threads = kBlock;
  std::int64_t shared_bytes = 0;
};

/// The largest block that a kernel takes, and how many of them its registers must leave room for
/// on a multiprocessor. The default gives a thread 64 registers.
struct LaunchBounds {
  int threads = kBlock;
  int blocks = 4;
};

/// A kernel is a struct: its members are the arguments, its call operator is the code of one
/// thread, and `kBounds`, if it has one, replaces the default bounds.
template <class Kernel>
inline constexpr LaunchBounds kBoundsOf = [] {
  if constexpr (requires { Kernel::kBounds; }) {
    return Kernel::kBounds;
  } else {
    return LaunchBounds();
  }
}();

struct GpuLimits {
  int multiprocessors = 0;
  /// For one block.
  std::int64_t shared_bytes = 0;
};

/// The blocks for a kernel that strides over `tasks`: one each, up to several times what the GPU
/// runs at once. Then a slow block delays little, and sums have few partial results.
constexpr std::int64_t blocks_for(std::int64_t tasks, const GpuLimits& limits) {
  const std::int64_t most = std::int64_t{32} * limits.multiprocessors;
  return tasks < most ? tasks : most;
}

}  // namespace kernelgate
