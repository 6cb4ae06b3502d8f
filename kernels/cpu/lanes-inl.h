// Vectors, and moving their lanes to and from arrays, whole or in part.
#if defined(KERNELGATE_CPU_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_LANES_INL_H
#undef KERNELGATE_CPU_LANES_INL_H
#else
#define KERNELGATE_CPU_LANES_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <array>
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
  /// How many elements it follows in one turn of an unrolled loop. The compiler knows it.
  std::int64_t in_turn = 0;
};

/// The place of fewer elements than a vector holds. The other lanes load as zero.
struct Part {
  std::int64_t index;
  std::int64_t count;
};

/// Which vector `at` is, in a loop that started at a multiple of the vector length.
template <class C, class At>
HWY_INLINE std::size_t vector_index(At at) {
  if constexpr (std::is_same_v<At, Whole>) {
    // This way, one division serves the whole turn.
    return static_cast<std::size_t>(at.index - at.in_turn) / kLanes<C> + at.in_turn / kLanes<C>;
  } else {
    return static_cast<std::size_t>(at.index) / kLanes<C>;
  }
}

/// Asks for element `index` of an array that a loop at `at` goes through, once for each line.
template <class T, class At>
HWY_INLINE void prefetch(At at, const T* data, std::int64_t index) {
  if constexpr (std::is_same_v<At, Whole>) {
    if (at.in_turn * sizeof(T) % kCacheLine != 0) return;
  }
  cpu::prefetch(data, index);
}

/// For a loop that asks for half as many elements as it goes through, from `first` on.
template <class T, class At>
HWY_INLINE void prefetch_halved(At at, const T* data, std::int64_t first) {
  prefetch(at, data, first + (at.index >> 1));
}

/// For a loop over long arrays. It looks as far as memory's latency needs.
template <class At, class... Elements>
HWY_INLINE void prefetch_ahead(At at, const Elements*... arrays) {
  constexpr std::int64_t kBytes = 4096;
  (prefetch(at, arrays, at.index + kBytes / std::int64_t{sizeof(Elements)}), ...);
}

template <class C>
HWY_INLINE Vector<C> splat(C value) {
  return hn::Set(Tag<C>(), value);
}

template <class V>
HWY_INLINE auto lanes_of(V vector) {
  std::array<hn::TFromV<V>, kLanes<hn::TFromV<V>>> lanes;
  hn::StoreU(vector, hn::DFromV<V>(), lanes.data());
  return lanes;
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

/// Gives those lanes the values of `padding` instead.
template <class V>
HWY_INLINE V padded_with(V /*padding*/, V vector, Whole /*at*/) {
  return vector;
}

template <class V>
HWY_INLINE V padded_with(V padding, V vector, Part at) {
  return hn::IfThenElse(hn::FirstN(hn::DFromV<V>(), at.count), vector, padding);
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

/// Stores vectors side by side. They are streamed only if they make whole cache lines: a CPU holds
/// few unfinished lines, and writes out the others in pieces, at a fraction of the speed.
template <class V, std::size_t kCount>
HWY_INLINE void store_lanes(Output<hn::TFromV<V>> output, std::int64_t index,
                            const std::array<V, kCount>& vectors) {
  const hn::DFromV<V> tag;
  constexpr std::size_t kStep = hn::MaxLanes(hn::DFromV<V>());
  auto* to = output.data + index;
  const bool streamed = kCount * kStep * sizeof(*to) % kCacheLine == 0 && output.streamed &&
                        reinterpret_cast<std::uintptr_t>(to) % kCacheLine == 0;
  if (streamed) {
    for (std::size_t next = 0; next < kCount; ++next) {
      hn::Stream(vectors[next], tag, to + next * kStep);
    }
  } else {
    for (std::size_t next = 0; next < kCount; ++next) {
      hn::StoreU(vectors[next], tag, to + next * kStep);
    }
  }
}
template <class V>
HWY_INLINE void store_lanes(Output<hn::TFromV<V>> output, Whole at, V vector) {
  store_lanes(output, at.index, std::array{vector});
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
