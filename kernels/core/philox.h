// The dropout mask, which is the same on every backend and can never change.
//
// Blocks come from Philox4x32-10 with key `seed` and counter (block number, `offset`), each 64-bit
// value giving its low word first, and are read as eight 16-bit fields, low half of word 0 first.
// Element i draws a 24-bit fraction and is kept if that is at least p. The top 16 bits are field
// i % 8 of block i / 8. The low 8 are the top of the same field of block i / 8 + 2^63, and matter
// once in 65,536 elements, so one block nearly always serves eight neighbours.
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
inline constexpr int kFieldsPerBlock = 8;

struct Stream {
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
};

constexpr std::array<std::uint32_t, 4> block(Stream stream, std::uint64_t index) {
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

/// The smallest 24-bit draw that is kept.
inline std::uint32_t keep_threshold(double p) {
  return static_cast<std::uint32_t>(std::ceil(p * 0x1p24));
}

/// The mask of block `index`'s eight elements, the first in the lowest bit.
constexpr unsigned keep_bits(Stream stream, std::uint32_t threshold, std::uint64_t index) {
  const auto field_of = [](const std::array<std::uint32_t, 4>& words, int field) {
    return (words[field / 2] >> (16 * (field % 2))) & 0xFFFFU;
  };
  const std::array<std::uint32_t, 4> top = block(stream, index);
  unsigned kept = 0;
  bool tied = false;
  for (int field = 0; field < kFieldsPerBlock; ++field) {
    kept |= (field_of(top, field) > threshold >> 8 ? 1U : 0U) << field;
    tied |= field_of(top, field) == threshold >> 8;
  }
  if (!tied) return kept;
  const std::array<std::uint32_t, 4> rest = block(stream, index + (std::uint64_t{1} << 63));
  for (int field = 0; field < kFieldsPerBlock; ++field) {
    const std::uint32_t draw = field_of(top, field) << 8 | field_of(rest, field) >> 8;
    kept |= (draw >= threshold ? 1U : 0U) << field;
  }
  return kept;
}

/// The same, as a byte for each element.
inline void decide_block(Stream stream, std::uint32_t threshold, std::uint64_t index,
                         std::uint8_t* keep) {
  const unsigned kept = keep_bits(stream, threshold, index);
  for (int field = 0; field < kFieldsPerBlock; ++field) {
    keep[field] = kept >> field & 1;
  }
}

}  // namespace kernelgate::philox
