// layer_norm of `sum`, with one more pass before it: each thread first makes the packs of the row
// that are its own, and so reads back only what it has just written.
#include "kernelgate/ops/fused_dropout_add_layer_norm.h"
#include "kernels/cuda/layer_norm.cuh"
#include "kernels/ops/dropout_factor.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct DropAndAdd {
  /// Each has two loads, which are all in flight together.
  static constexpr int kPacks = 2;

  Pointer<const T> x;
  Pointer<const T> residual;
  PerColumn<T> x_bias;
  Pointer<T> sum;
  /// Null in inference.
  Pointer<std::uint8_t> mask;
  philox::Stream random;
  std::uint32_t threshold;
  C factor;

  bool is_aligned() const { return aligned<kLanes<T>>(x, residual, mask) && x_bias.is_aligned(); }

  /// The mask of a pack, its first lane in the lowest bit. In a ragged row it may span two blocks.
  template <class At>
  __device__ unsigned draw(std::uint64_t index) const {
    constexpr int kFields = philox::kFieldsPerBlock;
    const int skipped = index % kFields;
    const int blocks = std::is_same_v<At, Part<kLanes<T>>> && skipped + kLanes<T> > kFields ? 2 : 1;
    unsigned kept = 0;
#pragma unroll 1
    for (int block = 0; block < blocks; ++block) {
      kept |= philox::keep_bits(random, threshold, index / kFields + block) << block * kFields;
    }
    return kept >> skipped;
  }

  /// Where x + x_bias overflows and the sum would not, it is made at half size.
  __device__ C kept_sum(C value, C offset, C rest) const {
    const C unit = std::isinf(value + offset) ? C{0.5} : C{1};
    const C scaled = std::fma(std::fma(value, unit, offset * unit), factor, rest * unit);
    return unit == 1 ? scaled : scaled + scaled;
  }

  template <class At>
  __device__ Pair<Pack<T, At::kSize>> read(std::int64_t first, At at) const {
    return {load(x + first, at), load(residual + first, at)};
  }

  template <class At>
  __device__ void write(std::int64_t first, At at, const Pair<Pack<T, At::kSize>>& loaded) const {
    const auto offsets = x_bias[at];
    const unsigned kept = mask ? draw<At>(first + at.index) : ~0U;
    const auto is_kept = [kept](int lane) { return (kept >> lane & 1) != 0; };
    store(sum + first, at, [&](int lane) {
      const C rest = widen(loaded.second[lane]);
      return is_kept(lane) ? kept_sum(widen(loaded.first[lane]), offsets[lane], rest) : rest;
    });
    if (mask) store(mask + first, at, is_kept);
  }
};

template <class T>
void fused_forward(Stream& stream, const Call& call) {
  const DropAndAdd<T> make_pack{
      input<T>(call, "x"),
      input<T>(call, "residual"),
      PerColumn<T>::of(call, "x_bias", 0),
      output<T>(call, "sum"),
      call.flag("is_test") ? Pointer<std::uint8_t>() : output<std::uint8_t>(call, "mask"),
      dropout_stream(call),
      philox::keep_threshold(call.real("p")),
      static_cast<Compute<T>>(dropout_factor(call))};
  norm::normalize_rows<T>(stream, call, call.output("sum"), make_pack);
}

}  // namespace

void add_fused_dropout_add_layer_norm(Entries& entries) {
  add_floats(entries, fused_dropout_add_layer_norm_schema(),
             {fused_forward<float>, fused_forward<double>, fused_forward<Float16>,
              fused_forward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
