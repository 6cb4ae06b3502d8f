#include "kernels/cuda/reduce_rows.cuh"
#include "kernels/ops/fp8.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T>
struct QuantizeFp8 {
  using Element = T;
  using Sums = LargestMagnitude;
  static constexpr int kPacks = 4;
  static constexpr bool kWrites = true;

  Fp8 format;
  Pointer<const T> x;
  Pointer<std::uint8_t> y;
  Pointer<float> scales;

  template <class At>
  __device__ auto read(const Chunk& chunk, At at, bool /*is_second_read*/) const {
    return load(x + chunk.first, at);
  }

  template <class Slice>
  __device__ Sums summarize(const Team& team, const Chunk& /*chunk*/, Slice& slice) const {
    Sums own;
    slice.for_each([&](auto /*at*/, const auto& pack, int /*pack*/) {
      own = own + sum_of(by_lane<kLanes<T>>([&](int lane) { return Sums::of(widen(pack[lane])); }));
    });
    return team.sum(own);
  }

  __device__ Pair<float> conclude(std::int64_t block, Sums largest, bool is_leader) const {
    const float scale = format.scale_for(largest);
    if (is_leader) scales.write(block, scale);
    return {scale, 0};
  }

  template <class Slice>
  __device__ void write(const Chunk& chunk, Slice& slice, Pair<float> values) const {
    slice.for_each([&](auto at, const auto& pack, int /*pack*/) {
      store(y + chunk.first, at,
            [&](int lane) { return format.encode(widen(pack[lane]) / values.first); });
    });
  }
};

template <class T>
void quantize(Stream& stream, const Call& call) {
  const QuantizeFp8<T> op{Fp8::of(call), input<T>(call, "x"), output<std::uint8_t>(call, "y"),
                          output<float>(call, "scales")};
  reduce_rows(stream, op, blocks_of(call), aligned<kLanes<T>>(op.x, op.y));
}

}  // namespace

void add_quantize_fp8(Entries& entries) {
  entries.push_back({&quantize_fp8_schema(), DType::f32, quantize<float>});
  entries.push_back({&quantize_fp8_schema(), DType::f16, quantize<Float16>});
  entries.push_back({&quantize_fp8_schema(), DType::bf16, quantize<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
