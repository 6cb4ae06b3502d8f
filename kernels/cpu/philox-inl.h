// Dropout masks from several Philox blocks at once. kernels/core/philox.h defines the mask.
#if defined(KERNELGATE_CPU_PHILOX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_PHILOX_INL_H
#undef KERNELGATE_CPU_PHILOX_INL_H
#else
#define KERNELGATE_CPU_PHILOX_INL_H
#endif

#include <bit>

#include "kernels/cpu/lanes-inl.h"
#include "kernels/cpu/philox.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

using philox::kFieldsPerBlock;

#if KERNELGATE_HAS_SIMD

// A block takes one 64-bit lane, each of its words in the low half of its own vector. The high
// halves hold leftovers, which the 32 x 32-bit multiply ignores, so no round has to clear them.
using Words = Vector<std::uint64_t>;

struct Blocks {
  Words word0;
  Words word1;
  Words word2;
  Words word3;
};

HWY_INLINE Vector<std::uint32_t> halves(Words words) {
  return hn::BitCast(Tag<std::uint32_t>(), words);
}

HWY_INLINE Blocks philox_round(const Blocks& in, Words key0, Words key1) {
  const Words product0 = hn::MulEven(halves(in.word0), splat(philox::kMultiplier0));
  const Words product1 = hn::MulEven(halves(in.word2), splat(philox::kMultiplier1));
  return {hn::Xor3(hn::ShiftRight<32>(product1), in.word1, key0), product1,
          hn::Xor3(hn::ShiftRight<32>(product0), in.word3, key1), product0};
}

/// Half of the last round: two words side by side, as four fields.
HWY_INLINE Vector<std::uint16_t> last_fields(Words factor, std::uint32_t multiplier, Words word,
                                             Words key) {
  const auto turned = hn::Shuffle2301(halves(hn::MulEven(halves(factor), splat(multiplier))));
#if HWY_TARGET <= HWY_AVX3
  return {_mm512_mask_ternarylogic_epi32(turned.raw, 0x5555, word.raw, key.raw, /*xor*/ 0x96)};
#else
  return hn::BitCast(Tag<std::uint16_t>(), hn::OddEven(turned, turned ^ halves(word ^ key)));
#endif
}

/// A byte for each field, in the order of the elements. It is 0 or 1 just where the field is.
HWY_INLINE Vector<std::uint8_t> saturated_bytes(Vector<std::uint16_t> front,
                                                Vector<std::uint16_t> back) {
  [[maybe_unused]] constexpr int kMiddleSwapped = 0xD8;
#if HWY_TARGET == HWY_NEON
  const uint32x2x2_t zipped = vzip_u32(vreinterpret_u32_u8(vqmovn_u16(front.raw)),
                                       vreinterpret_u32_u8(vqmovn_u16(back.raw)));
  return Vector<std::uint8_t>(vreinterpretq_u8_u32(vcombine_u32(zipped.val[0], zipped.val[1])));
#elif HWY_TARGET <= HWY_AVX3
  return {_mm512_shuffle_epi32(_mm512_packs_epi16(front.raw, back.raw),
                               static_cast<_MM_PERM_ENUM>(kMiddleSwapped))};
#else
  return {_mm256_shuffle_epi32(_mm256_packs_epi16(front.raw, back.raw), kMiddleSwapped)};
#endif
}

#endif

class MaskDrawer {
  /// Independent vectors of blocks, enough to hide the multiplier's latency.
  static constexpr std::int64_t kInFlight = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
  static constexpr std::int64_t kBlocks = kLanes<std::uint64_t>;

 public:
  static constexpr std::int64_t kDrawn = kInFlight * kBlocks * kFieldsPerBlock;

  MaskDrawer(philox::Stream stream, double p)
      : stream_(stream), threshold_(philox::keep_threshold(p)) {
    for (std::uint64_t round = 0; round < philox::kRounds; ++round) {
      keys_[round] = {stream.seed + round * philox::kKeyStep0,
                      (stream.seed >> 32) + round * philox::kKeyStep1};
    }
  }

  /// Gives the mask of `elements`, somewhere in `room`, which has kFieldsPerBlock + kDrawn bytes to
  /// spare. Meanwhile it asks for the same elements of `data`, `ahead` further on.
  template <class T>
  const std::uint8_t* draw(Interval elements, std::uint8_t* room, const T* data,
                           std::int64_t ahead) const {
    const Interval blocks{elements.begin / kFieldsPerBlock,
                          pieces_of(elements.end, kFieldsPerBlock)};
#if KERNELGATE_HAS_SIMD
    if (blocks.begin >> 32 == blocks.end >> 32) {
      draw_vectors(blocks, room, data, elements.begin + ahead);
      return room + elements.begin % kFieldsPerBlock;
    }
#endif
    cpu::prefetch(data, elements.begin + ahead);
    draw_singly(stream_, threshold_, blocks, room);
    return room + elements.begin % kFieldsPerBlock;
  }

 private:
#if KERNELGATE_HAS_SIMD
  /// The blocks' numbers share their high word, which leaves half of the first two rounds constant.
  /// Inlined, it would share its caller's registers, and spill.
  template <class T>
  HWY_NOINLINE HWY_FLATTEN void draw_vectors(Interval range, std::uint8_t* __restrict keep,
                                             const T* data, std::int64_t wanted) const {
    constexpr std::int64_t kPerLine = kCacheLine / sizeof(T);
    constexpr std::int64_t kPerVector = kBlocks * kFieldsPerBlock;
    // A draw's top 16 bits decide it, unless they are `top`. Less `floor`, they are then `tie`.
    const auto top = static_cast<std::uint16_t>(std::min(threshold_ >> 8, 0xFFFFU));
    const auto tie = static_cast<std::uint8_t>(top > 0 ? 1 : 0);
    const auto floor = splat(static_cast<std::uint16_t>(top - tie));
    const Blocks start{hn::Iota(Tag<std::uint64_t>(), 0), splat<std::uint64_t>(range.begin >> 32),
                       splat(stream_.offset), splat(stream_.offset >> 32)};
    for (std::int64_t block = range.begin; block < range.end;
         block += kInFlight * kBlocks, keep += kDrawn, wanted += kDrawn) {
      Blocks blocks[kInFlight];
      for (std::int64_t group = 0; group < kInFlight; ++group) {
        blocks[group] = start;
        blocks[group].word0 += splat<std::uint64_t>(block + group * kBlocks);
      }
      HWY_UNROLL(9)
      for (int round = 0; round < philox::kRounds - 1; ++round) {
        for (Blocks& group : blocks) {
          group = philox_round(group, splat(keys_[round][0]), splat(keys_[round][1]));
        }
      }
      const auto [key0, key1] = keys_.back();
      unsigned tied = 0;
      HWY_UNROLL(4)
      for (std::int64_t group = 0; group < kInFlight; ++group) {
        for (std::int64_t index = 0; index < kPerVector; index += kPerLine) {
          cpu::prefetch(data, wanted + group * kPerVector + index);
        }
        const auto& [word0, word1, word2, word3] = blocks[group];
        const auto margins = saturated_bytes(
            hn::SaturatedSub(last_fields(word2, philox::kMultiplier1, word1, splat(key0)), floor),
            hn::SaturatedSub(last_fields(word0, philox::kMultiplier0, word3, splat(key1)), floor));
        store_lanes({keep}, Whole{group * kPerVector}, hn::Min(margins, splat<std::uint8_t>(1)));
        tied |= (hn::AllFalse(Tag<std::uint8_t>(), margins == splat(tie)) ? 0U : 1U) << group;
      }
      for (; HWY_UNLIKELY(tied != 0); tied &= tied - 1) {
        const std::int64_t first = std::countr_zero(tied) * kBlocks;
        draw_singly(stream_, threshold_, {block + first, block + first + kBlocks},
                    keep + first * kFieldsPerBlock);
      }
    }
  }
#endif

  philox::Stream stream_;
  std::uint32_t threshold_;
  std::array<std::array<std::uint64_t, 2>, philox::kRounds> keys_{};
};

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
