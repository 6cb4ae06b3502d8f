// Three launches: each block's sum of squares, the factor, then one multiply per element. The norm
// is held in the wide type, where it cannot overflow, and a factor too small for C is applied
// there.
#include "kernelgate/ops/clip_by_norm.h"
#include "kernels/cuda/sums.cuh"
#include "kernels/cuda/tiles.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct SumSquares {
  Tiles<kLanes<T>> tiles;
  Pointer<const T> x;
  Pointer<Wide<C>> partials;

  __device__ void operator()() const {
    Total<C> total;
    tiles.for_each([&](auto at) { return load(x, at); },
                   [&](auto /*at*/, const auto& pack) { total.add_squares(widened(pack)); });
    const Wide<C> sum = sum_in_block(total.value());
    if (threadIdx.x == 0) partials.write(blockIdx.x, sum);
  }
};

/// For one block.
template <class C>
struct FindFactor {
  Pointer<const Wide<C>> partials;
  std::int64_t count;
  C max_norm;
  Pointer<Wide<C>> factor;

  __device__ void operator()() const {
    const Wide<C> norm = square_root(sum_partials(partials, count));
    if (threadIdx.x == 0) factor.write(0, norm <= max_norm ? Wide<C>(1) : max_norm / norm);
  }
};

template <class T, class C = Compute<T>>
struct ApplyFactor {
  Tiles<kLanes<T>> tiles;
  Pointer<const T> x;
  Pointer<T> y;
  Pointer<const Wide<C>> factor;

  template <class Number>
  __device__ void multiply(Tiles<kLanes<T>> own, Number by) const {
    own.for_each([&](auto at) { return load(x, at); },
                 [&](auto at, const auto& pack) {
                   store(y, at, [&](int lane) { return widen(pack[lane]) * by; });
                 });
  }

  __device__ void operator()() const {
    const Wide<C> wide = factor.read();
    const auto rounded = static_cast<C>(wide);
    if (rounded == 1 && x.address() == y.address()) return;
    if (fits<C>(wide) || std::isnan(rounded)) {
      multiply(tiles, rounded);
    } else {
      multiply({.elements = tiles.elements, .is_aligned = false}, wide);
    }
  }
};

template <class T>
void clip(Stream& stream, const Call& call) {
  using C = Compute<T>;
  const Pointer<const T> x = input<T>(call, "x");
  const Pointer<T> y = output<T>(call, "y");
  const auto tiles = Tiles<kLanes<T>>::over(call.input("x").elements(), x, y);
  const Grid grid = tiles.grid(stream, block_sum_bytes<Wide<C>>(kBlock));
  const auto partials = scratch<Wide<C>>(stream, grid.blocks + 1);
  const auto factor = partials + grid.blocks;

  stream.launch(grid, SumSquares<T>{tiles, x, partials});
  stream.launch(
      Grid{1, kBlock, grid.shared_bytes},
      FindFactor<C>{partials, grid.blocks, static_cast<C>(call.real("max_norm")), factor});
  stream.launch(tiles.grid(stream), ApplyFactor<T>{tiles, x, y, factor});
}

}  // namespace

void add_clip_by_norm(Entries& entries) {
  add_floats(entries, clip_by_norm_schema(),
             {clip<float>, clip<double>, clip<Float16>, clip<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
