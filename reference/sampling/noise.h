#pragma once

#include <bit>
#include <cstdint>

#include "reference/sampling/deviations.h"

namespace kernelgate::reference {

/// The random numbers of one node. An element's are keyed by its significand, and not by its place.
/// So regions and threads agree, and values that a real kernel would round alike get the same
/// noise.
class Noise {
 public:
  /// A node that rounds more than once gives each rounding another `use`.
  explicit Noise(std::size_t node, std::uint64_t use = 0) : key_(mixed(mixed(node) + use)) {}

  /// Uniform within ±`most` in each noisy run. It changes its sign with the value.
  Deviations of(double value, double most) const {
    return uniform(key_of(value)) * std::copysign(most, value);
  }

  /// Uniform within ±1, for an error that all the node's elements share.
  Deviations shared() const { return uniform(~key_); }

  /// A bit for each run, set in a quarter of the noisy ones and in at least one.
  std::uint32_t some_runs(double value) const {
    const std::uint64_t bits = key_of(value);
    return (bits & (bits >> 16) & 0xFFFE) | (2U << ((bits >> 32) % Deviations::kNoisyRuns));
  }

 private:
  /// The output function of SplitMix64.
  static std::uint64_t mixed(std::uint64_t bits) {
    bits += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  /// The last bits of a double depend on the machine's functions, so the key leaves them out.
  std::uint64_t key_of(double value) const {
    constexpr int kDropped = 28;
    const std::uint64_t rounded = std::bit_cast<std::uint64_t>(value) + (1U << (kDropped - 1));
    return mixed(key_ + ((rounded << 12) >> (12 + kDropped)));
  }

  static Deviations uniform(std::uint64_t key) {
    const auto bytes =
        std::bit_cast<std::array<std::int8_t, Deviations::kRuns>>(std::array{key, mixed(key)});
    return Deviations::from([&](int run) { return (bytes[run] + 0.5F) / 128; }).with_first(0);
  }

  std::uint64_t key_;
};

}  // namespace kernelgate::reference
