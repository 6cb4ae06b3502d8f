// Dropout masks from several Philox blocks at once. kernels/core/philox.h defines the mask.
#if defined(KERNELGATE_CPU_PHILOX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_PHILOX_INL_H
#undef KERNELGATE_CPU_PHILOX_INL_H
#else
#define KERNELGATE_CPU_PHILOX_INL_H
#endif

#include "kernels/core/philox.h"
#include "kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

using philox::kFieldsPerBlock;

/// `count` is rounded up to whole blocks.
inline void draw_by_block(philox::Stream stream, std::uint32_t threshold, std::int64_t first_block,
                          std::int64_t count, std::uint8_t* keep) {
  for (std::int64_t index = 0; index < count; index += kFieldsPerBlock) {
    philox::decide_block(stream, threshold, first_block + index / kFieldsPerBlock, keep + index);
  }
}

#if HWY_TARGET == HWY_SCALAR

inline constexpr std::int64_t kDrawn = kFieldsPerBlock;
inline constexpr auto draw_mask = draw_by_block;

#else

// A block takes one 64-bit lane, each of its words in the low half of its own vector. The high
// halves hold leftovers, which the 32 x 32-bit multiply ignores, so no round has to clear them.
using Words = Vector<std::uint64_t>;

struct Blocks {
  Words word0;
  Words word1;
  Words word2;
  Words word3;
};

/// Independent vectors of blocks, enough to hide the multiplier's latency.
inline constexpr std::int64_t kInFlight = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
inline constexpr std::int64_t kDrawn = kInFlight * kLanes<std::uint64_t> * kFieldsPerBlock;

HWY_INLINE Vector<std::uint32_t> halves(Words words) {
  return hn::BitCast(Tag<std::uint32_t>(), words);
}

HWY_INLINE Blocks philox_round(const Blocks& in, Words key0, Words key1) {
  const Words product0 = hn::MulEven(halves(in.word0), splat(philox::kMultiplier0));
  const Words product1 = hn::MulEven(halves(in.word2), splat(philox::kMultiplier1));
  return {hn::Xor3(hn::ShiftRight<32>(product1), in.word1, key0), product1,
          hn::Xor3(hn::ShiftRight<32>(product0), in.word3, key1), product0};
}

HWY_INLINE Words side_by_side(Words low, Words high) {
  return hn::BitCast(Tag<std::uint64_t>(),
                     hn::OddEven(halves(hn::ShiftLeft<32>(high)), halves(low)));
}

/// Decides by each draw's top 16 bits, and marks in `ties` any that need the other 8.
HWY_INLINE void store_decisions(Words words, std::uint16_t top, std::uint8_t* keep,
                                hn::Mask<Tag<std::uint16_t> >& ties) {
  const auto fields = hn::BitCast(Tag<std::uint16_t>(), words);
  const auto above = hn::Min(hn::SaturatedSub(fields, splat(top)), splat<std::uint16_t>(1));
  const hn::Rebind<std::uint8_t, Tag<std::uint16_t> > bytes;
  hn::StoreU(hn::TruncateTo(bytes, above), bytes, keep);
  ties = hn::Or(ties, fields == splat(top));
}

/// Writes the mask from the start of `first_block` on, for `count` elements rounded up to a
/// multiple of kDrawn.
inline void draw_mask(philox::Stream stream, std::uint32_t threshold, std::int64_t first_block,
                      std::int64_t count, std::uint8_t* keep) {
  const Tag<std::uint64_t> tag;
  constexpr std::int64_t kBlocks = kLanes<std::uint64_t>;
  // Even lanes take the first half of the blocks and odd lanes the second, which is the order that
  // the two interleaves below turn into the order of the elements.
  const Words lane = hn::Iota(tag, 0);
  const Words order =
      hn::ShiftRight<1>(lane) + hn::OddEven(splat<std::uint64_t>(kBlocks / 2), hn::Zero(tag));

  const auto top = static_cast<std::uint16_t>(std::min(threshold >> 8, 0xFFFFU));

  for (std::int64_t index = 0; index < count; index += kDrawn) {
    const std::int64_t block = first_block + index / kFieldsPerBlock;
    Blocks blocks[kInFlight];
    for (std::int64_t group = 0; group < kInFlight; ++group) {
      const Words counter = order + splat<std::uint64_t>(block + group * kBlocks);
      blocks[group] = {counter, hn::ShiftRight<32>(counter), splat(stream.offset),
                       splat(stream.offset >> 32)};
    }
    Words key0 = splat(stream.seed);
    Words key1 = splat(stream.seed >> 32);
    HWY_UNROLL(10)
    for (int round = 0; round < philox::kRounds; ++round) {
      for (Blocks& group : blocks) {
        group = philox_round(group, key0, key1);
      }
      key0 += splat<std::uint64_t>(philox::kKeyStep0);
      key1 += splat<std::uint64_t>(philox::kKeyStep1);
    }
    auto ties = hn::FirstN(Tag<std::uint16_t>(), 0);
    for (std::int64_t group = 0; group < kInFlight; ++group) {
      const Words front = side_by_side(blocks[group].word0, blocks[group].word1);
      const Words back = side_by_side(blocks[group].word2, blocks[group].word3);
      std::uint8_t* own = keep + index + group * kBlocks * kFieldsPerBlock;
      store_decisions(hn::InterleaveLower(tag, front, back), top, own, ties);
      store_decisions(hn::InterleaveUpper(tag, front, back), top, own + kLanes<std::uint16_t>,
                      ties);
    }
    if (HWY_UNLIKELY(!hn::AllFalse(Tag<std::uint16_t>(), ties))) {
      draw_by_block(stream, threshold, block, kDrawn, keep + index);
    }
  }
}

#endif

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
