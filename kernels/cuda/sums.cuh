// Sums in a fixed order, with no atomics: a pack's terms are added in C, packs in Sum<C>, a warp's
// threads by shuffles, and a block's warps through shared memory.
#pragma once

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/wide.cuh"

namespace KERNELGATE_CUDA {

/// The sum of a[lane]·b[lane]. A term meets at most five roundings: four in its chain, and one that
/// joins two chains.
template <class C, std::size_t N>
__device__ C dot(const Pack<C, N>& a, const Pack<C, N>& b) {
  constexpr std::size_t kChains = (N + 3) / 4;
  static_assert(kChains <= 2);
  Pack<C, kChains> chains{};
#pragma unroll
  for (std::size_t lane = 0; lane < N; ++lane) {
    chains[lane / 4] = std::fma(a[lane], b[lane], chains[lane / 4]);
  }
  return kChains == 1 ? chains.front() : chains.front() + chains.back();
}

/// The sum of a pack as a tree, in at most three roundings.
template <class C, std::size_t N>
__device__ C sum_of(const Pack<C, N>& pack) {
  if constexpr (N == 1) {
    return pack[0];
  } else {
    return sum_of(by_lane<N / 2>([&](int lane) { return pack[lane] + pack[lane + N / 2]; }));
  }
}

/// The largest term that Sum<C> can take any number of.
template <class C>
inline constexpr C kLargestTerm = std::is_same_v<C, double> ? 0x1p960 : 0x1.FFFFFEp127;
/// From this mean square on, all that underflow can take is 1/256 of one rounding.
template <class C>
inline constexpr C kSmallestMeanSquare = 256 * std::numeric_limits<C>::min();

/// A thread's running sum over the whole range of C. Only terms at its edge pay for Wide<C>.
template <class C>
class Total {
 public:
  /// `term` is at most kLargestTerm in size.
  __device__ void add(C term) { ordinary_ = ordinary_ + Sum<C>{term}; }

  __device__ void add_wide(Wide<C> term) {
    if constexpr (std::is_same_v<Sum<C>, Wide<C>>) {
      ordinary_ += term;
    } else {
      extreme_ = extreme_ + term;
    }
  }

  /// Adds a pack's squares. If they leave the range of C, it adds those of exact(lane) instead.
  template <std::size_t N, class Exact>
  __device__ void add_squares(const Pack<C, N>& pack, const Exact& exact) {
    const C squares = dot(pack, pack);
    if (squares >= N * kSmallestMeanSquare<C> && squares <= kLargestTerm<C>) {
      add(squares);
      return;
    }
#pragma unroll
    for (std::size_t lane = 0; lane < N; ++lane) {
      if (pack[lane] == 0) continue;
      const Wide<C> value = exact(lane);
      add_wide(value * value);
    }
  }
  template <std::size_t N>
  __device__ void add_squares(const Pack<C, N>& pack) {
    add_squares(pack, [&](int lane) { return Wide<C>(pack[lane]); });
  }

  __device__ Wide<C> value() const { return Wide<C>(ordinary_) + extreme_; }

 private:
  Sum<C> ordinary_{};
  Wide<C> extreme_{};
};

/// Adds up `value` over the lanes whose numbers differ only in the bits from `low` to below `high`.
/// Each of them gets the same bits.
template <class Value>
__device__ Value sum_in_warp(Value value, unsigned lanes, int low, int high) {
#pragma unroll 1
  for (int distance = low; distance < high; distance *= 2) {
    value = value + shuffle_xor(lanes, value, distance);
  }
  return value;
}

/// The shared memory that sum_in_block takes, from the start.
template <class Value>
constexpr std::int64_t block_sum_bytes(int threads, int columns = 1) {
  return std::min(threads, threads / kWarp * columns) * std::int64_t{sizeof(Value)};
}

/// Adds up `value` over the threads that are equal modulo `columns`, a power of two. Every thread
/// of the block must call it, and gets its column's sum.
template <class Value>
__device__ Value sum_in_block(Value value, int columns = 1) {
  const int thread = threadIdx.x;
  const int span = columns < kWarp ? kWarp : columns;
  const int spans = blockDim.x / span;
  value = sum_in_warp(value, kWholeWarp, columns, kWarp);
  if (spans == 1) return value;

  const Pointer<Value> column = shared_memory<Value>() + (thread & (columns - 1));
  if ((thread & (span - 1)) < columns) column.write(thread / span * columns, value);
  __syncthreads();
  value = column.read();
#pragma unroll 1
  for (int other = 1; other < spans; ++other) {
    value = value + column.read(other * columns);
  }
  __syncthreads();
  return value;
}

/// The sum of `count` values in global memory, for a grid of one block.
template <class Value>
__device__ Value sum_partials(Pointer<const Value> partials, std::int64_t count) {
  Value sum{};
  for (std::int64_t index = threadIdx.x; index < count; index += blockDim.x) {
    sum = sum + partials.read(index);
  }
  return sum_in_block(sum);
}

}  // namespace KERNELGATE_CUDA
