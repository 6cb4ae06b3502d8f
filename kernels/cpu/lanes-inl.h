// Vectors of the compute type: loading, rounding and storing them, whole or in part.
#if defined(KERNELGATE_CPU_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_LANES_INL_H
#undef KERNELGATE_CPU_LANES_INL_H
#else
#define KERNELGATE_CPU_LANES_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstring>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/wide.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class C>
using Tag = hn::ScalableTag<C>;
template <class C>
using Vector = hn::Vec<Tag<C>>;
template <class C>
inline constexpr std::int64_t kLanes = hn::MaxLanes(Tag<C>());

/// The place of one whole vector in an array.
struct Whole {
  std::int64_t index;
};

/// The place of fewer elements than a vector holds. The other lanes load as zero.
struct Part {
  std::int64_t index;
  std::int64_t count;
};

/// Which vector `at` is, in a loop that started at a multiple of the vector length.
template <class C, class At>
HWY_INLINE std::size_t vector_index(At at) {
  return static_cast<std::size_t>(at.index) / kLanes<C>;
}

template <class C>
HWY_INLINE Vector<C> splat(C value) {
  return hn::Set(Tag<C>(), value);
}

/// a·b + c with no rounding or overflow of the product, also where the CPU has no such instruction.
template <class V>
HWY_INLINE V fused(V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  using C = hn::TFromV<V>;
  C lanes[3][kLanes<C>];
  hn::StoreU(a, Tag<C>(), lanes[0]);
  hn::StoreU(b, Tag<C>(), lanes[1]);
  hn::StoreU(c, Tag<C>(), lanes[2]);
  for (std::int64_t lane = 0; lane < kLanes<C>; ++lane) {
    lanes[0][lane] = narrow<C>(widen(lanes[0][lane]) * lanes[1][lane] + lanes[2][lane]);
  }
  return hn::LoadU(Tag<C>(), lanes[0]);
#endif
}

/// Zeroes the lanes that hold no element.
template <class V>
HWY_INLINE V without_padding(V vector, Whole /*at*/) {
  return vector;
}
template <class V>
HWY_INLINE V without_padding(V vector, Part at) {
  return hn::IfThenElseZero(hn::FirstN(hn::DFromV<V>(), at.count), vector);
}

template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D tag, const hn::TFromD<D>* data, Whole at) {
  return hn::LoadU(tag, data + at.index);
}
template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D tag, const hn::TFromD<D>* data, Part at) {
#if HWY_MEM_OPS_MIGHT_FAULT
  hn::TFromD<D> lanes[hn::MaxLanes(D())] = {};
  std::memcpy(lanes, data + at.index, at.count * sizeof(lanes[0]));
  return hn::LoadU(tag, lanes);
#else
  return hn::MaskedLoad(hn::FirstN(tag, at.count), tag, data + at.index);
#endif
}

template <class V>
HWY_INLINE void store_lanes(Output<hn::TFromV<V>> output, Whole at, V vector) {
  const hn::DFromV<V> tag;
  constexpr std::size_t kBytes = hn::MaxLanes(hn::DFromV<V>()) * sizeof(hn::TFromV<V>);
  auto* to = output.data + at.index;
  // Highway's Stream writes at least 16 bytes, whatever the vector's size.
  if (kBytes >= 16 && output.streamed && reinterpret_cast<std::uintptr_t>(to) % kBytes == 0) {
    hn::Stream(vector, tag, to);
  } else {
    hn::StoreU(vector, tag, to);
  }
}
template <class V>
HWY_INLINE void store_lanes(Output<hn::TFromV<V>> output, Part at, V vector) {
  const hn::DFromV<V> tag;
#if HWY_MEM_OPS_MIGHT_FAULT
  hn::TFromV<V> lanes[hn::MaxLanes(hn::DFromV<V>())];
  hn::StoreU(vector, tag, lanes);
  std::memcpy(output.data + at.index, lanes, at.count * sizeof(lanes[0]));
#else
  hn::BlendedStore(vector, hn::FirstN(tag, at.count), tag, output.data + at.index);
#endif
}

// Highway's own conversions are used only where they are one correct instruction: it truncates to
// bfloat16 everywhere, and to binary16 without F16C.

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
#else
    return hn::BitCast(floats, hn::ShiftLeft<16>(hn::PromoteTo(Tag<std::uint32_t>(), bits)));
#endif
  } else {
#if HWY_TARGET <= HWY_AVX2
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

template <class T>
HWY_INLINE hn::Vec<Bits16Tag> round_to_bits(Vector<float> vector) {
  if constexpr (std::is_same_v<T, BFloat16>) {
#if HWY_TARGET <= HWY_AVX3
    // AVX512-BF16 gives the same bits as the code below, except that it flushes subnormals.
    constexpr int kSubnormal = 0x20;
    if (HWY_LIKELY(kHasAvx512Bf16 && _mm512_fpclass_ps_mask(vector.raw, kSubnormal) == 0)) {
      hn::Vec<Bits16Tag> converted;
      asm volatile("vcvtneps2bf16 %1, %0" : "=v"(converted.raw) : "v"(vector.raw));
      return converted;
    }
#endif
    const Tag<std::uint32_t> words;
    const auto bits = hn::BitCast(words, vector);
    const auto half = hn::IfThenElse(hn::TestBit(bits, splat<std::uint32_t>(0x10000)),
                                     splat<std::uint32_t>(0x8000), splat<std::uint32_t>(0x7FFF));
    // Rounding could carry a NaN's payload into its sign. Being quiet, it stays a NaN when cut.
    const auto nearest = hn::IfThenElse(hn::RebindMask(words, vector == vector), bits + half, bits);
#if HWY_TARGET <= HWY_AVX3
    const auto halves = hn::BitCast(Tag<std::uint16_t>(), nearest);
    return hn::LowerHalf(Bits16Tag(), hn::ConcatOdd(Tag<std::uint16_t>(), halves, halves));
#else
    return hn::TruncateTo(Bits16Tag(), hn::ShiftRight<16>(nearest));
#endif
  } else {
#if HWY_TARGET <= HWY_AVX2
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

/// Rounds the result of some arithmetic to T, to nearest even, and stores it.
template <class T, class At>
HWY_INLINE void store(Output<T> output, At at, Vector<Compute<T>> vector) {
  if constexpr (std::is_floating_point_v<T>) {
    store_lanes(output, at, vector);
  } else {
    store_lanes({reinterpret_cast<std::uint16_t*>(output.data), output.streamed}, at,
                round_to_bits<T>(vector));
  }
}

/// The lanes whose byte in a dropout mask is 0.
template <class C, class At>
HWY_INLINE hn::Mask<Tag<C>> is_dropped(const std::uint8_t* keep, At at) {
  const auto bytes = load_lanes(hn::Rebind<std::uint8_t, Tag<C>>(), keep, at);
#if HWY_TARGET <= HWY_AVX3
  return {static_cast<decltype(hn::Mask<Tag<C>>::raw)>(_mm_testn_epi8_mask(bytes.raw, bytes.raw))};
#else
  const hn::Rebind<std::int32_t, Tag<C>> words;
  const auto flags = hn::PromoteTo(words, bytes);
  if constexpr (std::is_same_v<C, double>) {
    return hn::PromoteTo(Tag<C>(), flags) == hn::Zero(Tag<C>());
  } else {
    return hn::RebindMask(Tag<C>(), flags == hn::Zero(words));
  }
#endif
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
