// Work on rows. A team of threads takes a row: a part of a warp, or a whole block. If the row fits
// in the team's registers it is held there, and read from memory once.
#pragma once

#include "kernels/cuda/sums.cuh"
#include "kernels/ops/rows.h"

namespace KERNELGATE_CUDA {

/// The same for every team of a launch.
struct Teams {
  /// A power of two up to a warp, or else a whole number of warps.
  int size;
  /// Whether a team's registers hold a row.
  bool hold_rows;

  /// The smallest teams that hold a row, at so many elements to a thread.
  static Teams for_width(std::int64_t width, int per_thread, int largest) {
    const std::int64_t needed = divide_up(width, per_thread);
    if (needed > largest) return {largest, false};
    const auto threads = static_cast<unsigned>(needed);
    return {static_cast<int>(threads <= kWarp ? std::bit_ceil(threads)
                                              : divide_up(threads, kWarp) * kWarp),
            true};
  }

  constexpr int threads() const { return size <= kWarp ? kBlock : size; }
  constexpr int per_block() const { return threads() / size; }
};

/// 1 over a row's width. Sums along rows are pairs of C, since most GPUs are very slow at f64.
template <class C>
Compensated<C> share_of(std::int64_t width) {
  const auto count = static_cast<double>(width);
  const auto high = static_cast<C>(1 / count);
  return {high, static_cast<C>(std::fma(-double{high}, count, 1) / count)};
}

/// The calling thread's team. Its threads must all take the same way through a kernel, though other
/// teams in their warp may take another.
class Team {
 public:
  __device__ explicit Team(Teams teams)
      : size_(teams.size), rank_(teams.size <= kWarp ? threadIdx.x & (size_ - 1) : threadIdx.x) {}

  __device__ int size() const { return size_; }
  __device__ int rank() const { return rank_; }

  /// This team takes the rows from first_row() on, in steps of row_step().
  __device__ std::int64_t first_row() const {
    return std::int64_t{blockIdx.x} * (blockDim.x / size_) + threadIdx.x / size_;
  }
  __device__ std::int64_t row_step() const {
    return std::int64_t{gridDim.x} * (blockDim.x / size_);
  }

  /// Every thread of the team gets the same bits.
  template <class Value>
  __device__ Value sum(const Value& value) const {
    if (size_ > kWarp) return sum_in_block(value);
    const unsigned lanes = kWholeWarp >> (kWarp - size_) << (threadIdx.x % kWarp - rank_);
    return sum_in_warp(value, lanes, 1, size_);
  }

 private:
  int size_;
  int rank_;
};

/// One thread's packs of a row, as load_pack(at) gives them. Unless they are held, each pass reads
/// them again.
template <class At, int kPacks, bool kHeld, class Load>
class Slice {
 public:
  __device__ Slice(const Team& team, std::int64_t width, const Load& load_pack)
      : first_(team.rank() * At::kSize),
        stride_(team.size() * At::kSize),
        width_(width),
        load_pack_(load_pack) {
    if constexpr (kHeld) read(first_);
  }

  /// Calls visit(at, loaded, pack), where `pack` counts from 0 to kPacks.
  template <class Visit>
  __device__ void for_each(const Visit& visit) {
    if constexpr (kHeld) {
      visit_packs(first_, visit);
    } else {
      for (Column start = first_; start < width_; start += kPacks * stride_) {
        read(start);
        visit_packs(start, visit);
      }
    }
  }

 private:
  using Column = std::conditional_t<kHeld, int, std::int64_t>;

  __device__ void read(Column start) {
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      const Column column = start + pack * stride_;
      if (column < width_) packs_[pack] = load_pack_(At::at(column, width_));
    }
  }

  template <class Visit>
  __device__ void visit_packs(Column start, const Visit& visit) const {
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      const Column column = start + pack * stride_;
      if (column < width_) visit(At::at(column, width_), packs_[pack], pack);
    }
  }

  int first_;
  int stride_;
  Column width_;
  Load load_pack_;
  std::array<std::invoke_result_t<Load, At>, kPacks> packs_{};
};

template <class At, int kPacks, bool kHeld, class Load>
__device__ auto slice_of(const Team& team, std::int64_t width, const Load& load_pack) {
  return Slice<At, kPacks, kHeld, Load>(team, width, load_pack);
}

/// Calls launch(at, held), whose arguments' types choose among a kernel's four variants.
template <int N, class Launch>
void choose_variant(bool whole_packs, bool held, const Launch& launch) {
  const auto with_place = [&](auto at) {
    held ? launch(at, std::true_type()) : launch(at, std::false_type());
  };
  whole_packs ? with_place(Whole<N>()) : with_place(Part<N>());
}

}  // namespace KERNELGATE_CUDA
