// The dropout mask, which is the same on every backend and can never change.
//
// Element i takes word i % 4 of Philox4x32-10 with key `seed` and counter (i / 4, `offset`), each
// 64-bit value giving its low word first. It is kept if the word's top 24 bits, read as a fraction,
// are at least p. One GPU thread thus serves four neighbours with one block.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace kernelgate::philox {

inline constexpr int kRounds = 10;
inline constexpr std::uint32_t kMultiplier0 = 0xD2511F53;
inline constexpr std::uint32_t kMultiplier1 = 0xCD9E8D57;
inline constexpr std::uint32_t kKeyStep0 = 0x9E3779B9;
inline constexpr std::uint32_t kKeyStep1 = 0xBB67AE85;
inline constexpr int kUnusedBits = 8;

struct Stream {
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
};

inline std::array<std::uint32_t, 4> block(Stream stream, std::uint64_t index) {
  const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  const auto high = [](std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32); };
  std::array words{low(index), high(index), low(stream.offset), high(stream.offset)};
  std::uint32_t key0 = low(stream.seed);
  std::uint32_t key1 = high(stream.seed);
  for (int round = 0; round < kRounds; ++round) {
    const std::uint64_t product0 = std::uint64_t{kMultiplier0} * words[0];
    const std::uint64_t product1 = std::uint64_t{kMultiplier1} * words[2];
    words = {high(product1) ^ words[1] ^ key0, low(product1), high(product0) ^ words[3] ^ key1,
             low(product0)};
    key0 += kKeyStep0;
    key1 += kKeyStep1;
  }
  return words;
}

/// An element is kept if `word >> kUnusedBits` is at least this.
inline std::uint32_t keep_threshold(double p) {
  return static_cast<std::uint32_t>(std::ceil(p * 0x1p24));
}

}  // namespace kernelgate::philox
