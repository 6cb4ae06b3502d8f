// Two passes over each block, the second from the cache: its largest magnitude, then the codes.
// Short blocks take each pass several at a time, so that none waits for its own scale.
#include "kernels/cpu/batches-inl.h"
#include "kernels/cpu/math-inl.h"
#include "kernels/ops/fp8.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

using Words = Vector<std::int32_t>;

HWY_INLINE Words bits_in(Vector<float> values) {
  return hn::BitCast(Tag<std::int32_t>(), values);
}

/// Fp8::encode on a vector.
HWY_INLINE Words encoded(const Fp8& format, Vector<float> values) {
  const Vector<float> size = hn::Min(hn::Abs(values), splat(format.largest));
  const Words lowest = bits_in(splat(format.smallest_normal));
  const Words binade = hn::Max(bits_in(size) & splat(Fp8::kExponentBits), lowest);
  const Words power = binade + splat(format.dropped_bits << 23);
  const Words code = bits_in(size + hn::BitCast(Tag<float>(), power)) +
                     hn::ShiftRightSame(binade - lowest, format.dropped_bits);
  const Words sign = hn::ShiftRight<24>(bits_in(values)) & splat(0x80);
  const Words codes = hn::IfThenElse(hn::RebindMask(Tag<std::int32_t>(), values == values),
                                     code | sign, splat(Fp8::kNan));
  return codes & splat(0xFF);
}

/// y = codes(at) for so many elements.
template <class Codes>
HWY_INLINE void store_codes(std::uint8_t* y, std::int64_t count, const Codes& codes) {
  std::int64_t index = 0;
#if HWY_TARGET == HWY_AVX2
  // Four vectors are packed in as many shuffles as one would be.
  for (; index + 32 <= count; index += 32) {
    const auto two = [&](std::int64_t first) HWY_ATTR {
      return _mm256_packus_epi32(codes(Whole{index + first, first}).raw,
                                 codes(Whole{index + first + 8, first + 8}).raw);
    };
    const Vector<std::uint8_t> bytes{_mm256_permutevar8x32_epi32(
        _mm256_packus_epi16(two(0), two(16)), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
    store_lanes({y}, Whole{index}, bytes);
  }
#endif
  for_each_vector<float>({index, count}, [&](auto at) HWY_ATTR {
    store_lanes(Output<std::uint8_t>{y}, at,
                hn::TruncateTo(hn::Rebind<std::uint8_t, Tag<float>>(),
                               hn::BitCast(Tag<std::uint32_t>(), codes(at))));
  });
}

template <class T>
HWY_INLINE float scale_of(Fp8 format, const T* x, std::int64_t count) {
  const Words largest = fold_over<float>(
      {0, count}, splat(0), [=](auto at) HWY_ATTR { return bits_in(hn::Abs(load(x, at))); },
      [](Words a, Words b) HWY_ATTR { return hn::Max(a, b); });
  return format.scale_for({hn::GetLane(hn::MaxOfLanes(Tag<std::int32_t>(), largest))});
}

template <class T>
HWY_INLINE void encode_block(Fp8 format, const T* x, std::int64_t count, float scale,
                             std::uint8_t* y) {
  const std::int64_t ahead = std::max<std::int64_t>(count, 2048);
  store_codes(y, count, [=](auto at) HWY_ATTR {
    prefetch(at, x, at.index + ahead);
    return encoded(format, load(x, at) / splat(scale));
  });
}

template <class T>
void quantize(Context& context, const Call& call) {
  const Blocks blocks = blocks_of(call);
  const Fp8 format = Fp8::of(call);
  const Tensor& x = call.input("x");
  auto* y = call.output("y").data<std::uint8_t>();
  auto* scales = call.output("scales").data<float>();
  const T* values = x.data<T>();
  Batches({blocks.count(), blocks.size})
      .for_each(context, [=](Interval own, int /*thread*/) HWY_ATTR {
        std::int64_t starts[Batches::kMostRows + 1];
        starts[0] = blocks.first(own.begin);
        for (std::int64_t next = 0; next < own.size(); ++next) {
          const std::int64_t count = blocks.length(own.begin + next);
          scales[own.begin + next] = scale_of(format, values + starts[next], count);
          starts[next + 1] = starts[next] + count;
        }
        for (std::int64_t next = 0; next < own.size(); ++next) {
          encode_block(format, values + starts[next], starts[next + 1] - starts[next],
                       scales[own.begin + next], y + starts[next]);
        }
      });
}

}  // namespace

void add_quantize_fp8(Backend& backend) {
  backend.add_kernel(quantize_fp8_schema(), DType::f32, quantize<float>);
  backend.add_kernel(quantize_fp8_schema(), DType::f16, quantize<Float16>);
  backend.add_kernel(quantize_fp8_schema(), DType::bf16, quantize<BFloat16>);
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
