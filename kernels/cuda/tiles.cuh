// Element-wise loops. A block takes a tile at a time, and a thread several packs of it. The work is
// given as a load and a finish, each taking a Whole or a Part, so that all of a thread's loads are
// in flight before its first store, which might overwrite its input.
#pragma once

#include "kernels/cuda/packs.cuh"

namespace KERNELGATE_CUDA {

template <int N, int kPacks = 4>
struct Tiles {
  static constexpr int kTile = kBlock * N * kPacks;

  std::int64_t elements;
  bool is_aligned;

  template <class... T>
  __host__ __device__ static Tiles over(std::int64_t elements, Pointer<T>... arrays) {
    return {elements, aligned<N>(arrays...)};
  }

  constexpr std::int64_t count() const { return divide_up(elements, kTile); }

  /// At least one block, so that the sum of nothing is written too.
  Grid grid(const Stream& stream, std::int64_t shared_bytes = 0) const {
    return {blocks_for(std::max<std::int64_t>(count(), 1), stream.limits()), kBlock, shared_bytes};
  }

  /// Calls finish(at, load_pack(at)) for this thread's packs in one tile.
  template <class Load, class Finish>
  __device__ void visit(std::int64_t tile, const Load& load_pack, const Finish& finish) const {
    constexpr int kStride = kBlock * N;
    const std::int64_t first = tile * kTile + threadIdx.x * N;
    if (is_aligned && (tile + 1) * kTile <= elements) {
      const auto place = [first](int pack) { return Whole<N>{first + pack * kStride}; };
      const auto loaded = by_lane<kPacks>([&](int pack) { return load_pack(place(pack)); });
#pragma unroll
      for (int pack = 0; pack < kPacks; ++pack) {
        finish(place(pack), loaded[pack]);
      }
      return;
    }
#pragma unroll 1
    for (int offset = 0; offset < kTile && first + offset < elements; offset += kStride) {
      const auto at = Part<N>::at(first + offset, elements);
      finish(at, load_pack(at));
    }
  }

  /// The same for all of this block's tiles.
  template <class Load, class Finish>
  __device__ void for_each(const Load& load_pack, const Finish& finish) const {
    for (std::int64_t tile = blockIdx.x; tile < count(); tile += gridDim.x) {
      visit(tile, load_pack, finish);
    }
  }
};

/// y = function(x) on values of the compute type.
template <class T, class Function>
struct Transform {
  Tiles<kLanes<T>> tiles;
  Pointer<const T> x;
  Pointer<T> y;
  Function function;

  __device__ void operator()() const {
    tiles.for_each([&](auto at) { return load(x, at); },
                   [&](auto at, const auto& pack) {
                     store(y, at, [&](int lane) { return function(widen(pack[lane])); });
                   });
  }
};

template <class T, class Function>
void transform(Stream& stream, const Tensor& x, const Tensor& y, const Function& function) {
  const Pointer<const T> from(x);
  const Pointer<T> to(y);
  const auto tiles = Tiles<kLanes<T>>::over(x.elements(), from, to);
  stream.launch(tiles.grid(stream), Transform<T, Function>{tiles, from, to, function});
}

}  // namespace KERNELGATE_CUDA
