// Philox4x32-10, after Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2,
// 3" (2011). The references and the input generators use this one; the kernels have their own.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace kernelgate::reference {

using PhiloxWords = std::array<std::uint32_t, 4>;

inline constexpr std::uint64_t kPhiloxRounds = 10;
inline constexpr std::array<std::uint32_t, 2> kPhiloxFactors{0xD2511F53, 0xCD9E8D57};
inline constexpr std::array<std::uint32_t, 2> kPhiloxKeySteps{0x9E3779B9, 0xBB67AE85};

/// The counter is (`low`, `high`), and each 64-bit value gives its low word first.
inline PhiloxWords philox(std::uint64_t key, std::uint64_t low, std::uint64_t high) {
  auto a = static_cast<std::uint32_t>(low);
  auto b = static_cast<std::uint32_t>(low >> 32);
  auto c = static_cast<std::uint32_t>(high);
  auto d = static_cast<std::uint32_t>(high >> 32);
  for (std::uint64_t round = 0; round < kPhiloxRounds; ++round) {
    const std::uint64_t from_a = a * std::uint64_t{kPhiloxFactors[0]};
    const std::uint64_t from_c = c * std::uint64_t{kPhiloxFactors[1]};
    a = static_cast<std::uint32_t>((from_c >> 32) ^ b ^ (key + round * kPhiloxKeySteps[0]));
    c = static_cast<std::uint32_t>((from_a >> 32) ^ d ^ ((key >> 32) + round * kPhiloxKeySteps[1]));
    b = static_cast<std::uint32_t>(from_c);
    d = static_cast<std::uint32_t>(from_a);
  }
  return {a, b, c, d};
}

/// The sum of the four words for the counter (`low`, 0).
inline std::uint64_t philox_sum(std::uint64_t key, std::uint64_t low) {
  const auto [a, b, c, d] = philox(key, low, 0);
  return std::uint64_t{a} + b + c + d;
}

/// The same for each `low` from `first` on.
void philox_sums(std::uint64_t key, std::uint64_t first, std::span<std::uint64_t> sums);

}  // namespace kernelgate::reference
