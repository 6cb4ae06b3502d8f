// Loads that widen to the compute type, and stores that round from it. Highway's own conversions
// are used only where they are one correct instruction: it truncates to bfloat16 everywhere, and to
// binary16 in portable code.
#if defined(KERNELGATE_CPU_ROUNDING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_ROUNDING_INL_H
#undef KERNELGATE_CPU_ROUNDING_INL_H
#else
#define KERNELGATE_CPU_ROUNDING_INL_H
#endif

#include "kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

using Bits16Tag = hn::Rebind<std::uint16_t, Tag<float>>;

template <class T>
HWY_INLINE Vector<float> widen_bits(hn::Vec<Bits16Tag> bits) {
  const Tag<float> floats;
  if constexpr (std::is_same_v<T, BFloat16>) {
#if HWY_TARGET <= HWY_AVX3
    // One permutation puts each element in the top half of its lane, and zeroes the rest.
    alignas(kCacheLine) static constexpr std::uint32_t kPlaces[]{
        0x00000, 0x10000, 0x20000, 0x30000, 0x40000, 0x50000, 0x60000, 0x70000,
        0x80000, 0x90000, 0xA0000, 0xB0000, 0xC0000, 0xD0000, 0xE0000, 0xF0000};
    const auto places = hn::Load(Tag<std::uint32_t>(), kPlaces);
    const __m512i source = _mm512_castsi256_si512(bits.raw);
    return hn::BitCast(floats, Vector<std::uint32_t>{
                                   _mm512_maskz_permutexvar_epi16(0xAAAAAAAA, places.raw, source)});
#elif HWY_TARGET == HWY_AVX2
    // So does a shuffle, within each half. A load can fill both halves at no cost.
    const __m256i places = _mm256_setr_epi16(-1, 0x100, -1, 0x302, -1, 0x504, -1, 0x706,  //
                                             -1, 0x908, -1, 0xB0A, -1, 0xD0C, -1, 0xF0E);
    return {
        _mm256_castsi256_ps(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bits.raw), places))};
#else
    return hn::BitCast(floats, hn::ShiftLeft<16>(hn::PromoteTo(Tag<std::uint32_t>(), bits)));
#endif
  } else {
#if KERNELGATE_HAS_SIMD
    return hn::PromoteTo(floats, hn::BitCast(hn::Rebind<hwy::float16_t, Tag<float>>(), bits));
#else
    std::uint16_t narrow_lanes[kLanes<float>];
    float lanes[kLanes<float>];
    hn::StoreU(bits, Bits16Tag(), narrow_lanes);
    for (std::int64_t lane = 0; lane < kLanes<float>; ++lane) {
      lanes[lane] = to_float(Float16{narrow_lanes[lane]});
    }
    return hn::LoadU(floats, lanes);
#endif
  }
}

#if HWY_TARGET == HWY_AVX2
/// Two vectors take as many instructions as one, because they are rounded in 16-bit lanes.
HWY_INLINE Vector<std::uint16_t> round_to_bfloat16(Vector<float> front, Vector<float> back) {
  const __m256i sorting = _mm256_broadcastsi128_si256(
      _mm_setr_epi16(0x100, 0x504, 0x908, 0xD0C, 0x302, 0x706, 0xB0A, 0xF0E));
  const auto sorted = [sorting](Vector<float> vector) HWY_ATTR {
    return _mm256_shuffle_epi8(_mm256_castps_si256(vector.raw), sorting);
  };
  const __m256i first = sorted(hn::ConcatLowerLower(Tag<float>(), back, front));
  const __m256i second = sorted(hn::ConcatUpperUpper(Tag<float>(), back, front));
  const Vector<std::uint16_t> lost{_mm256_unpacklo_epi64(first, second)};
  const Vector<std::uint16_t> kept{_mm256_unpackhi_epi64(first, second)};
  const auto one = splat<std::uint16_t>(1);
  const auto carry =
      hn::Min(hn::SaturatedSub(lost | (kept & one), splat<std::uint16_t>(0x8000)), one);
  // A NaN's carry must not reach the sign. Saturation sees to a negative one, and the maximum to a
  // positive one.
  return {_mm256_max_epi16(hn::SaturatedAdd(kept, carry).raw, kept.raw)};
}

#else
HWY_INLINE Vector<std::uint32_t> nearest_in_top_half(Vector<float> vector) {
  const Tag<std::uint32_t> words;
  const auto bits = hn::BitCast(words, vector);
  const auto half = hn::IfThenElse(hn::TestBit(bits, splat<std::uint32_t>(0x10000)),
                                   splat<std::uint32_t>(0x8000), splat<std::uint32_t>(0x7FFF));
  // Rounding could carry a NaN's payload into its sign. Being quiet, it stays a NaN when cut.
  return hn::IfThenElse(hn::RebindMask(words, vector == vector), bits + half, bits);
}
#endif

#if HWY_TARGET <= HWY_AVX3
HWY_INLINE Vector<std::uint16_t> round_to_bfloat16(Vector<float> front, Vector<float> back) {
  // AVX512-BF16 gives the same bits as the code below, except that it flushes subnormals.
  const auto subnormals_in = [](Vector<float> vector)
                                 HWY_ATTR { return _mm512_fpclass_ps_mask(vector.raw, 0x20); };
  if (HWY_LIKELY(kHasAvx512Bf16 &&
                 _kortestz_mask16_u8(subnormals_in(front), subnormals_in(back)))) {
    Vector<std::uint16_t> converted;
    asm volatile("vcvtne2ps2bf16 %1, %2, %0" : "=v"(converted.raw) : "v"(front.raw), "v"(back.raw));
    return converted;
  }
  const Tag<std::uint16_t> halves;
  return hn::ConcatOdd(halves, hn::BitCast(halves, nearest_in_top_half(back)),
                       hn::BitCast(halves, nearest_in_top_half(front)));
}
#endif

HWY_INLINE hn::Vec<Bits16Tag> round_to_bfloat16(Vector<float> vector) {
#if HWY_TARGET <= HWY_AVX2
  return hn::LowerHalf(Bits16Tag(), round_to_bfloat16(vector, vector));
#else
  return hn::TruncateTo(Bits16Tag(), hn::ShiftRight<16>(nearest_in_top_half(vector)));
#endif
}

template <class T>
HWY_INLINE hn::Vec<Bits16Tag> round_to_bits(Vector<float> vector) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    return round_to_bfloat16(vector);
  } else {
#if KERNELGATE_HAS_SIMD
    return hn::BitCast(Bits16Tag(), hn::DemoteTo(hn::Rebind<hwy::float16_t, Tag<float>>(), vector));
#else
    float lanes[kLanes<float>];
    std::uint16_t narrow_lanes[kLanes<float>];
    hn::StoreU(vector, Tag<float>(), lanes);
    for (std::int64_t lane = 0; lane < kLanes<float>; ++lane) {
      narrow_lanes[lane] = to_float16(lanes[lane]).bits;
    }
    return hn::LoadU(Bits16Tag(), narrow_lanes);
#endif
  }
}

/// Elements of T, widened exactly to the compute type.
template <class T, class At>
HWY_INLINE Vector<Compute<T>> load(const T* data, At at) {
  if constexpr (std::is_floating_point_v<T>) {
    return load_lanes(Tag<T>(), data, at);
  } else {
    return widen_bits<T>(load_lanes(Bits16Tag(), reinterpret_cast<const std::uint16_t*>(data), at));
  }
}

template <class T>
Output<std::uint16_t> bits_of(Output<T> output) {
  return {reinterpret_cast<std::uint16_t*>(output.data), output.streamed};
}

/// Rounds the result of some arithmetic to T, to nearest even, and stores it.
template <class T, class At, class V>
HWY_INLINE void store(Output<T> output, At at, V vector) {
  if constexpr (std::is_arithmetic_v<T>) {
    store_lanes(output, at, vector);
  } else {
    store_lanes(bits_of(output), at, round_to_bits<T>(vector));
  }
}

/// The same for an even number of vectors, side by side from element `index` on.
template <class T, class V, std::size_t kCount>
HWY_INLINE void store_all(Output<T> output, std::int64_t index,
                          const std::array<V, kCount>& vectors) {
  if constexpr (std::is_arithmetic_v<T>) {
    store_lanes(output, index, vectors);
#if HWY_TARGET <= HWY_AVX2
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    std::array<Vector<std::uint16_t>, kCount / 2> bits;
    for (std::size_t pair = 0; pair < bits.size(); ++pair) {
      bits[pair] = round_to_bfloat16(vectors[2 * pair], vectors[2 * pair + 1]);
    }
    store_lanes(bits_of(output), index, bits);
#endif
  } else {
    std::array<hn::Vec<Bits16Tag>, kCount> bits;
    for (std::size_t next = 0; next < kCount; ++next) {
      bits[next] = round_to_bits<T>(vectors[next]);
    }
    store_lanes(bits_of(output), index, bits);
  }
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
