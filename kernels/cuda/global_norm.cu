// A launch over the list leaves each block's sum of squares, and one of a single block adds them
// up.
#include "kernelgate/ops/global_norm.h"
#include "kernels/cuda/lists.cuh"
#include "kernels/cuda/sums.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct SumListSquares {
  static constexpr LaunchBounds kBounds{.blocks = std::is_same_v<C, double> ? 2 : 4};
  static constexpr std::int64_t kSharedBytes = block_sum_bytes<Wide<C>>(kBlock);

  Pointer<Wide<C>> partials;
  Total<C> total = {};

  __device__ void operator()(const Member<T>& member, Tiles<kLanes<T>> tiles, std::int64_t tile) {
    tiles.visit(
        tile, [&](auto at) { return load(member.from, at); },
        [&](auto /*at*/, const auto& pack) { total.add_squares(widened(pack)); });
  }

  __device__ void finish(std::int64_t block) const {
    const Wide<C> sum = sum_in_block(total.value());
    if (threadIdx.x == 0) partials.write(block, sum);
  }
};

/// For one block.
template <class C>
struct FindNorm {
  Pointer<const Wide<C>> partials;
  std::int64_t count;
  Pointer<C> norm;
  Pointer<bool> found_infinite;

  __device__ void operator()() const {
    const auto value = static_cast<C>(square_root(sum_partials(partials, count)));
    if (threadIdx.x != 0) return;
    norm.write(0, value);
    found_infinite.write(0, !std::isfinite(value));
  }
};

template <class T, class C = Compute<T>>
void norm_of_list(Stream& stream, const Call& call) {
  const std::span<const Tensor> xs = call.inputs("xs");
  const auto member_at = [&](std::size_t index) {
    return Member<T>{Pointer<const T>(xs[index]), {}, xs[index].elements()};
  };
  const auto partials = scratch<Wide<C>>(stream, most_list_blocks<Member<T>>(stream, xs.size()));
  const std::int64_t blocks =
      launch_list(stream, xs.size(), member_at, SumListSquares<T>{partials});
  stream.launch(
      Grid{1, kBlock, SumListSquares<T>::kSharedBytes},
      FindNorm<C>{partials, blocks, output<C>(call, "norm"), output<bool>(call, "found_infinite")});
}

}  // namespace

void add_global_norm(Entries& entries) {
  add_floats(
      entries, global_norm_schema(),
      {norm_of_list<float>, norm_of_list<double>, norm_of_list<Float16>, norm_of_list<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
