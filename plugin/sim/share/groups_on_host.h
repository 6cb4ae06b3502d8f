// Cooperative groups: a block, its tiles of up to a warp, and the indices of the grid.
#pragma once

#include <functional>

#include "cuda_on_host.h"

namespace cooperative_groups {

struct thread_block {
  static void sync(const std::source_location& where = std::source_location::current()) {
    __syncthreads(where);
  }
  static unsigned thread_rank() { return kernelgate::simulated::thread_rank(); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

inline thread_block this_thread_block() {
  return {};
}

/// Blocks run one after another, so it has no sync().
struct grid_group {
  static unsigned long long block_rank() {
    return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static unsigned long long size() { return num_threads(); }
};

inline grid_group this_grid() {
  return {};
}

template <unsigned kSize, class Parent = void>
class thread_block_tile {
  static_assert(kSize <= warpSize, "the simulator lacks tiles of more than a warp");

 public:
  explicit thread_block_tile(unsigned parents_size) : parents_size_(parents_size) {}
  template <class Other>
  thread_block_tile(const thread_block_tile<kSize, Other>& other)
      : parents_size_(other.parents_size_) {}

  static unsigned thread_rank() { return thread_block::thread_rank() % kSize; }
  static constexpr unsigned num_threads() { return kSize; }
  static constexpr unsigned size() { return kSize; }
  unsigned meta_group_rank() const { return thread_block::thread_rank() % parents_size_ / kSize; }
  unsigned meta_group_size() const { return (parents_size_ + kSize - 1) / kSize; }

  static void sync() { __syncwarp(lanes()); }
  static auto shfl(auto value, int from) { return __shfl_sync(lanes(), value, from, kSize); }
  static auto shfl_down(auto value, int by) { return __shfl_down_sync(lanes(), value, by, kSize); }
  static auto shfl_up(auto value, int by) { return __shfl_up_sync(lanes(), value, by, kSize); }
  static auto shfl_xor(auto value, int by) { return __shfl_xor_sync(lanes(), value, by, kSize); }
  static int any(int vote) { return __any_sync(lanes(), vote); }
  static int all(int vote) { return __all_sync(lanes(), vote); }
  static unsigned ballot(int vote) {
    return __ballot_sync(lanes(), vote) >> std::countr_zero(lanes());
  }

 private:
  template <unsigned, class>
  friend class thread_block_tile;

  static unsigned lanes() { return kernelgate::simulated::group_lanes(kSize); }

  unsigned parents_size_;
};

template <unsigned kSize, class Parent>
thread_block_tile<kSize, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<kSize, Parent>(parent.size());
}

inline void sync(thread_block block,
                 const std::source_location& where = std::source_location::current()) {
  block.sync(where);
}
template <unsigned kSize, class Parent>
void sync(const thread_block_tile<kSize, Parent>& tile) {
  tile.sync();
}

using std::bit_and;
using std::bit_or;
using std::bit_xor;
using std::plus;

// Unlike their namesakes in std, these give one of the values.
template <class T>
struct less {
  T operator()(T a, T b) const { return b < a ? b : a; }
};
template <class T>
struct greater {
  T operator()(T a, T b) const { return a < b ? b : a; }
};

template <unsigned kSize, class Parent, class T, class Combine>
T reduce(const thread_block_tile<kSize, Parent>& tile, T value, Combine combine) {
  for (int by = kSize / 2; by > 0; by /= 2) {
    value = combine(value, tile.shfl_xor(value, by));
  }
  return value;
}

template <unsigned kSize, class Parent, class T, class Combine = plus<T>>
T inclusive_scan(const thread_block_tile<kSize, Parent>& /*tile*/, T value, Combine combine = {}) {
  return kernelgate::simulated::scan_group(value, combine, kSize);
}

template <unsigned kSize, class Parent, class T, class Combine = plus<T>>
T exclusive_scan(const thread_block_tile<kSize, Parent>& tile, T value, Combine combine = {}) {
  const T earlier = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
  return tile.thread_rank() == 0 ? T{} : earlier;
}

}  // namespace cooperative_groups
