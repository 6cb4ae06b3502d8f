#include <fmt/format.h>

#include <stdexcept>

#include "kernels/cuda/sim/platform.h"
#include "kernels/cuda/sim/scheduler.h"
#include "kernels/cuda/sim/simulated_gpu.h"
#include "kernels/emulation/order.h"
#include "plugin/sim/share/runtime.h"
#include "plugin/sim/thread_order.h"

const int kernelgate_is_simulated = 1;

namespace kernelgate::simulated {
namespace {

using cuda_sim::Scheduler;

/// Follows the dynamic shared memory, to show a write past it.
constexpr std::size_t kBandBytes = 256;
constexpr char kPoison = '\xFF';

std::string shared_memory;
ThreadOrder order = ThreadOrder::shuffled;
/// The atomic operations since `order` was chosen. Each launch after one gets another shuffle.
std::uint64_t atomics = 0;
std::size_t most_shared_bytes = kDefaultSharedBytes;

std::int64_t volume(dim3 size) {
  return std::int64_t{size.x} * size.y * size.z;
}

uint3 position(unsigned index, dim3 size) {
  return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

/// What a GPU would refuse the launch for, if anything.
std::string refusal(dim3 grid, dim3 block, std::size_t shared_bytes) {
  constexpr unsigned kMostInYOrZ = 65535;
  constexpr unsigned kMostThreads = 1024;
  constexpr unsigned kDeepestBlock = 64;
  if (volume(grid) == 0 || volume(grid) > std::numeric_limits<int>::max() || grid.y > kMostInYOrZ ||
      grid.z > kMostInYOrZ) {
    return fmt::format("a grid of {} x {} x {} blocks is invalid", grid.x, grid.y, grid.z);
  }
  if (volume(block) == 0 || volume(block) > kMostThreads || block.z > kDeepestBlock) {
    return fmt::format("a block of {} x {} x {} threads is invalid", block.x, block.y, block.z);
  }
  if (std::cmp_greater(shared_bytes, cuda_sim::kSmallGpu.shared_bytes)) {
    return fmt::format("{} bytes of shared memory are too many", shared_bytes);
  }
  if (shared_bytes > most_shared_bytes) {
    return fmt::format("{} bytes of shared memory need cudaFuncSetAttribute first", shared_bytes);
  }
  return {};
}

std::uint64_t seed_of_threads(int block, std::uint64_t launch_seed) {
  if (order == ThreadOrder::descending) return Scheduler::kLastFirst;
  if (order == ThreadOrder::ascending) return Scheduler::kFirstFirst;
  return launch_seed * 0x9E3779B97F4A7C15 + block;
}

std::string run_block(int index, std::uint64_t launch_seed, std::size_t shared_bytes,
                      const std::function<void()>& thread) {
  block_index = position(index, grid_size);
  shared_memory.assign(shared_bytes, kPoison).append(kBandBytes, 'Z');
  std::string fault = Scheduler::local().run_block(
      static_cast<int>(volume(block_size)), seed_of_threads(index, launch_seed), thread, [] {});
  if (fault.empty() && shared_memory.find_first_not_of('Z', shared_bytes) != std::string::npos) {
    fault = "a write past the end of dynamic shared memory";
  }
  return fault.empty() ? fault : fmt::format("block {}: {}", index, fault);
}

/// Those of `lanes` that the running thread's warp has.
unsigned present(unsigned lanes) {
  const std::int64_t count = volume(block_size) - cuda_sim::threadIdx.x / kWarp * kWarp;
  return count >= kWarp ? lanes : lanes & ((1U << count) - 1);
}

}  // namespace

dim3 grid_size;
dim3 block_size;
uint3 block_index;

uint3 thread_index() {
  return position(cuda_sim::threadIdx.x, block_size);
}

int thread_rank() {
  return static_cast<int>(cuda_sim::threadIdx.x);
}

int lane() {
  return thread_rank() % kWarp;
}

void run_grid(dim3 grid, dim3 block, std::size_t shared_bytes, const std::function<void()>& thread,
              const std::source_location& where) {
  grid_size = grid;
  block_size = block;
  std::string fault = refusal(grid, block, shared_bytes);
  const std::uint64_t seed = atomics + static_cast<std::uint64_t>(order);
  for (const int index : emulation::shuffled(fault.empty() ? volume(grid) : 0, seed)) {
    fault = run_block(index, seed, shared_bytes, thread);
    if (!fault.empty()) break;
  }
  if (fault.empty()) return;
  throw std::runtime_error(
      fmt::format("the launch at {}:{}: {}", where.file_name(), where.line(), fault));
}

void* dynamic_shared_memory() {
  return shared_memory.data();
}

void barrier(const std::source_location& where) {
  Scheduler::local().barrier(where);
}

int count_in_block(bool vote, const std::source_location& where) {
  static int votes = 0;
  barrier(where);
  votes = 0;
  barrier(where);
  votes += vote ? 1 : 0;
  barrier(where);
  return votes;
}

void shuffle(unsigned lanes, int from, const void* value, void* result, std::size_t bytes) {
  const bool exists = from >= 0 && from < kWarp && (present(lanes) >> from & 1) != 0;
  Scheduler::local().shuffle(present(lanes), exists ? from ^ lane() : 0, value, result, bytes);
}

unsigned ballot(unsigned lanes, bool vote) {
  const unsigned own = vote ? 1U << lane() : 0;
  unsigned votes = 0;
  for (int from = 0; from < kWarp; ++from) {
    unsigned other = 0;
    shuffle(lanes, from, &own, &other, sizeof(own));
    votes |= other;
  }
  return votes;
}

void depend_on_order() {
  ++atomics;
}

void allow_shared_memory(std::size_t bytes) {
  most_shared_bytes = std::max(most_shared_bytes, bytes);
}

}  // namespace kernelgate::simulated

bool kernelgate_reorder_threads(kernelgate::simulated::ThreadOrder order) {
  kernelgate::simulated::order = order;
  return std::exchange(kernelgate::simulated::atomics, 0) > 0;
}
