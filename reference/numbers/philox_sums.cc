// Making a large input is mostly this. Each word is the low half of a 64-bit lane, which is all
// that a widening multiplication reads, so the high halves need no clearing until the end.
#include "kernels/cpu/targets.h"
#include "reference/numbers/philox.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/numbers/philox_sums.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kernelgate::reference::HWY_NAMESPACE {
namespace {

void sum_words(std::uint64_t key, std::uint64_t first, std::span<std::uint64_t> sums) {
  std::size_t done = 0;
#if KERNELGATE_HAS_SIMD
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<std::uint64_t> tag;
  const hn::ScalableTag<std::uint32_t> halves;
  const auto low_half = hn::Set(tag, 0xFFFFFFFF);
  for (; done + hn::Lanes(tag) <= sums.size(); done += hn::Lanes(tag)) {
    auto a = hn::Iota(tag, 0) + hn::Set(tag, first + done);
    auto b = hn::ShiftRight<32>(a);
    auto c = hn::Zero(tag);
    auto d = c;
#pragma GCC unroll 10
    for (std::uint64_t round = 0; round < kPhiloxRounds; ++round) {
      const auto from_a = hn::MulEven(hn::BitCast(halves, a), hn::Set(halves, kPhiloxFactors[0]));
      const auto from_c = hn::MulEven(hn::BitCast(halves, c), hn::Set(halves, kPhiloxFactors[1]));
      a = hn::ShiftRight<32>(from_c) ^ (b ^ hn::Set(tag, key + round * kPhiloxKeySteps[0]));
      c = hn::ShiftRight<32>(from_a) ^ (d ^ hn::Set(tag, (key >> 32) + round * kPhiloxKeySteps[1]));
      b = from_c;
      d = from_a;
    }
    hn::StoreU((a & low_half) + (b & low_half) + (c & low_half) + (d & low_half), tag, &sums[done]);
  }
#endif
  for (; done < sums.size(); ++done) {
    sums[done] = philox_sum(key, first + done);
  }
}

}  // namespace
}  // namespace kernelgate::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate::reference {

void philox_sums(std::uint64_t key, std::uint64_t first, std::span<std::uint64_t> sums) {
  static const auto on_target = KERNELGATE_ON_TARGET(cpu::find_target({}), sum_words);
  on_target(key, first, sums);
}

}  // namespace kernelgate::reference
#endif
