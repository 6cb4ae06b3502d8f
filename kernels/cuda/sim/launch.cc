#include "kernels/cuda/sim/launch.h"

#include <fmt/format.h>

#include <limits>

#include "kernelgate/error.h"
#include "kernels/cuda/sim/platform.h"
#include "kernels/cuda/sim/scheduler.h"
#include "kernels/emulation/order.h"
#include "kernels/emulation/shared_memory.h"

namespace kernelgate::cuda_sim {
namespace {

/// Judges the memory accesses of a launch.
class AccessChecker {
 public:
  explicit AccessChecker(const GlobalMemory& memory) : global_(memory) {}

  emulation::SharedMemory& shared() { return shared_; }

  /// Stops the thread at a fault.
  void check(std::uintptr_t address, std::size_t bytes, std::size_t alignment, bool is_write) {
    std::string_view problem;
    if (address % alignment != 0) {
      problem = "is misaligned";
    } else if (const Region own = shared_region(); own.holds(address, bytes)) {
      const int thread = static_cast<int>(threadIdx.x);
      problem = is_write ? shared_.write(address - own.begin, bytes, thread)
                         : shared_.read(address - own.begin, bytes, thread);
    } else if (!is_global(address, bytes)) {
      problem = describe_stray(address);
    }
    if (problem.empty()) return;
    Scheduler::local().fault() = fmt::format("thread {}'s {} of {} bytes {}", threadIdx.x,
                                             is_write ? "write" : "read", bytes, problem);
    Scheduler::local().stop();
  }

 private:
  Region shared_region() {
    return {reinterpret_cast<std::uintptr_t>(shared_.data()), shared_.size()};
  }

  bool is_global(std::uintptr_t address, std::size_t bytes) {
    for (const Region& region : recent_) {
      if (region.holds(address, bytes)) return true;
    }
    Region& oldest = recent_[misses_++ % recent_.size()];
    oldest = global_.before(address);
    return oldest.holds(address, bytes);
  }

  std::string_view describe_stray(std::uintptr_t address) {
    constexpr std::size_t kNear = 256;
    // The heap may put shared memory next to an allocation, so the nearer one is blamed.
    const std::size_t to_shared = shared_region().distance_to(address);
    const std::size_t to_global = std::min(global_.before(address).distance_to(address),
                                           global_.before(address + kNear).distance_to(address));
    if (std::min(to_shared, to_global) <= kNear)
      return to_shared < to_global ? "is out of the bounds of shared memory" : "is out of bounds";
    return "is not in device memory: a host pointer, freed memory, or far out of bounds";
  }

  const GlobalMemory& global_;
  emulation::SharedMemory shared_;
  /// More than any kernel here has arrays.
  std::array<Region, 12> recent_{};
  std::size_t misses_ = 0;
};

thread_local AccessChecker* current_checker = nullptr;

void check_limits(const Launch& launch, const GpuLimits& limits) {
  constexpr int kMostThreads = 1024;
  constexpr std::int64_t kMostArgumentBytes = 32764;
  const auto require = [&](std::string_view what, std::int64_t asked, std::int64_t least,
                           std::int64_t most) {
    if (asked >= least && asked <= most) return;
    throw Error(fmt::format("{}: a launch takes {} to {} {}, not {}", launch.variant.name, least,
                            most, what, asked));
  };
  require("blocks", launch.grid.blocks, 1, std::numeric_limits<int>::max());
  require("threads", launch.grid.threads, 1, std::min(launch.variant.bounds.threads, kMostThreads));
  require("bytes of shared memory", launch.grid.shared_bytes, 0, limits.shared_bytes);
  require("bytes of arguments", launch.variant.argument_bytes, 0, kMostArgumentBytes);
}

}  // namespace

void run_launch(const Launch& launch, const GpuLimits& limits, const GlobalMemory& memory,
                std::uint64_t seed) {
  check_limits(launch, limits);
  AccessChecker checker(memory);
  current_checker = &checker;
  gridDim.x = launch.grid.blocks;
  blockDim.x = launch.grid.threads;
  for (const int block : emulation::shuffled(static_cast<int>(launch.grid.blocks), seed)) {
    blockIdx.x = block;
    checker.shared().start(launch.grid.shared_bytes);
    // An odd multiplier keeps one seed's blocks from repeating the next seed's orders.
    const std::string fault =
        Scheduler::local().run_block(launch.grid.threads, seed * 0x9E3779B97F4A7C15 + block,
                                     launch.body, [&checker] { checker.shared().pass_barrier(); });
    if (!fault.empty()) {
      throw Error(fmt::format("{}, block {}: {}", launch.variant.name, block, fault));
    }
  }
}

void check_access(const void* address, std::size_t bytes, std::size_t alignment, bool is_write) {
  current_checker->check(reinterpret_cast<std::uintptr_t>(address), bytes, alignment, is_write);
}

void* dynamic_shared_memory() {
  return current_checker->shared().data();
}

void __syncthreads(const std::source_location& where) {  // NOLINT(bugprone-reserved-identifier)
  Scheduler::local().barrier(where);
}

void shuffle_bytes(unsigned lanes, int distance, const void* value, void* result,
                   std::size_t bytes) {
  Scheduler::local().shuffle(lanes, distance, value, result, bytes);
}

}  // namespace kernelgate::cuda_sim
