// CUB's reductions and scans over a warp or a block. The algorithm is always the same one, so a sum
// may round differently on a GPU. As in CUB, a reduction's result is defined only in the first
// thread, and reusing a block's TempStorage takes a __syncthreads.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>

#include "cuda_on_host.h"

namespace cub {

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

// CUDA 13 has cuda::std::plus, cuda::maximum and cuda::minimum in their place.
#if CUDART_VERSION < 13000
using Sum = std::plus<>;
struct Max {
  auto operator()(auto a, auto b) const { return b > a ? b : a; }
};
struct Min {
  auto operator()(auto a, auto b) const { return b < a ? b : a; }
};
#endif

namespace detail {

using kernelgate::simulated::group_lanes;
using kernelgate::simulated::lane;
using kernelgate::simulated::scan_group;
using kernelgate::simulated::thread_rank;

/// What CUB leaves undefined has every bit set, which in a float is a NaN.
template <class T>
T undefined_unless(bool is_defined, T value) {
  if (!is_defined) std::memset(static_cast<void*>(&value), 0xFF, sizeof(T));
  return value;
}

/// The first lane of a group gets the combination of its first `valid` values.
template <class T, class Combine>
T reduce_group(T value, Combine combine, int width, int valid) {
  for (int by = 1; by < width; by *= 2) {
    const T later = __shfl_down_sync(group_lanes(width), value, by, width);
    if (lane() % width + by < valid) value = combine(value, later);
  }
  return value;
}

/// A value from each warp of a block.
template <class T, int kThreads>
struct ByWarp {
  alignas(T) unsigned char bytes[(kThreads + warpSize - 1) / warpSize][sizeof(T)];

  T& operator[](int warp) { return *reinterpret_cast<T*>(bytes[warp]); }
};

}  // namespace detail

template <class T, int kWidth = warpSize>
class WarpReduce {
  static_assert(std::has_single_bit(unsigned{kWidth}), "the simulator lacks warps of this width");

 public:
  struct TempStorage {};

  explicit WarpReduce(TempStorage& /*storage*/) {}

  template <class Combine>
  T Reduce(T value, Combine combine, int valid = kWidth) {
    return detail::undefined_unless(
        detail::lane() % kWidth == 0,
        detail::reduce_group(value, combine, kWidth, std::min(valid, kWidth)));
  }
  T Sum(T value, int valid = kWidth) { return Reduce(value, std::plus(), valid); }
};

template <class T, int kX, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int kY = 1,
          int kZ = 1>
class BlockReduce {
  static constexpr int kThreads = kX * kY * kZ;

 public:
  using TempStorage = detail::ByWarp<T, kThreads>;

  BlockReduce() : storage_(own_storage_) {}
  explicit BlockReduce(TempStorage& storage) : storage_(storage) {}

  template <class Combine>
  T Reduce(T value, Combine combine, int valid = kThreads) {
    valid = std::min(valid, kThreads);
    const int rank = detail::thread_rank();
    const int warp = rank / warpSize;
    value =
        detail::reduce_group(value, combine, warpSize, std::min(valid - warp * warpSize, warpSize));
    if (detail::lane() == 0) storage_[warp] = value;
    __syncthreads();
    for (int other = 1; rank == 0 && other * warpSize < valid; ++other) {
      value = combine(value, storage_[other]);
    }
    return detail::undefined_unless(rank == 0, value);
  }
  template <int kItems, class Combine>
  T Reduce(T (&items)[kItems], Combine combine) {
    T value = items[0];
    for (int item = 1; item < kItems; ++item) {
      value = combine(value, items[item]);
    }
    return Reduce(value, combine);
  }
  T Sum(T value, int valid = kThreads) { return Reduce(value, std::plus(), valid); }
  template <int kItems>
  T Sum(T (&items)[kItems]) {
    return Reduce(items, std::plus());
  }

 private:
  static inline TempStorage own_storage_;
  TempStorage& storage_;
};

namespace detail {

/// The scans of a warp or a block. Its before(total, combine, all) gives the combination of the
/// earlier threads' totals, if there are any, and sets `all` to that of every thread's.
template <class T, class Group>
class Scans {
 public:
  template <int kItems, class Combine>
  void InclusiveScan(T (&in)[kItems], T (&out)[kItems], Combine combine, T& all) {
    out[0] = in[0];
    for (int item = 1; item < kItems; ++item) {
      out[item] = combine(out[item - 1], in[item]);
    }
    if (const auto earlier = static_cast<Group*>(this)->before(out[kItems - 1], combine, all)) {
      for (T& item : out) {
        item = combine(*earlier, item);
      }
    }
  }
  template <int kItems, class Combine>
  void ExclusiveScan(T (&in)[kItems], T (&out)[kItems], T start, Combine combine, T& all) {
    T total = in[0];
    for (int item = 1; item < kItems; ++item) {
      total = combine(total, in[item]);
    }
    if (const auto earlier = static_cast<Group*>(this)->before(total, combine, all)) {
      start = combine(start, *earlier);
    }
    for (int item = 0; item < kItems; ++item) {
      const T next = combine(start, in[item]);
      out[item] = std::exchange(start, next);
    }
  }

  // The same for one item.
  template <class Combine>
  void InclusiveScan(T in, T& out, Combine combine, T& all) {
    T items[]{in};
    InclusiveScan(items, items, combine, all);
    out = items[0];
  }
  template <class Combine>
  void ExclusiveScan(T in, T& out, T start, Combine combine, T& all) {
    T items[]{in};
    ExclusiveScan(items, items, start, combine, all);
    out = items[0];
  }

  // Any of those, without the aggregate.
  void InclusiveScan(auto&& in, auto& out, auto combine) {
    T all;
    InclusiveScan(in, out, combine, all);
  }
  void ExclusiveScan(auto&& in, auto& out, T start, auto combine) {
    T all;
    ExclusiveScan(in, out, start, combine, all);
  }

  void InclusiveSum(auto&& in, auto& out, std::same_as<T> auto&... all) {
    InclusiveScan(in, out, std::plus(), all...);
  }
  void ExclusiveSum(auto&& in, auto& out, std::same_as<T> auto&... all) {
    ExclusiveScan(in, out, T{}, std::plus(), all...);
  }
};

}  // namespace detail

template <class T, int kWidth = warpSize>
class WarpScan : public detail::Scans<T, WarpScan<T, kWidth>> {
  static_assert(std::has_single_bit(unsigned{kWidth}), "the simulator lacks warps of this width");
  friend detail::Scans<T, WarpScan>;

 public:
  struct TempStorage {};

  explicit WarpScan(TempStorage& /*storage*/) {}

  T Broadcast(T value, unsigned from) {
    return __shfl_sync(detail::group_lanes(kWidth), value, from, kWidth);
  }

 private:
  template <class Combine>
  std::optional<T> before(T total, Combine combine, T& all) {
    const T so_far = detail::scan_group(total, combine, kWidth);
    all = Broadcast(so_far, kWidth - 1);
    const T earlier = __shfl_up_sync(detail::group_lanes(kWidth), so_far, 1, kWidth);
    return detail::lane() % kWidth == 0 ? std::nullopt : std::optional(earlier);
  }
};

template <class T, int kX, BlockScanAlgorithm kAlgorithm = BLOCK_SCAN_RAKING, int kY = 1,
          int kZ = 1>
class BlockScan : public detail::Scans<T, BlockScan<T, kX, kAlgorithm, kY, kZ>> {
  static constexpr int kThreads = kX * kY * kZ;
  friend detail::Scans<T, BlockScan>;

 public:
  using TempStorage = detail::ByWarp<T, kThreads>;

  BlockScan() : storage_(own_storage_) {}
  explicit BlockScan(TempStorage& storage) : storage_(storage) {}

 private:
  template <class Combine>
  std::optional<T> before(T total, Combine combine, T& all) {
    const int rank = detail::thread_rank();
    const T so_far = detail::scan_group(total, combine, warpSize);
    const T in_warp = __shfl_up_sync(~0U, so_far, 1);
    if (detail::lane() == warpSize - 1 || rank == kThreads - 1) storage_[rank / warpSize] = so_far;
    __syncthreads();
    std::optional<T> earlier;
    all = storage_[0];
    for (int warp = 1; warp * warpSize < kThreads; ++warp) {
      if (warp == rank / warpSize) earlier = all;
      all = combine(all, storage_[warp]);
    }
    if (detail::lane() == 0) return earlier;
    return earlier ? combine(*earlier, in_warp) : in_warp;
  }

  static inline TempStorage own_storage_;
  TempStorage& storage_;
};

}  // namespace cub
