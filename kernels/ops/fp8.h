// What quantize_fp8's kernels share: its blocks, its scale, and the rounding of one element.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "kernelgate/ops/quantize_fp8.h"
#include "kernels/core/device_code.h"
#include "kernels/ops/rows.h"

namespace kernelgate {

inline Blocks blocks_of(const Call& call) {
  return Blocks::of(last_axis_rows(call), call.integer("block"));
}

/// The largest magnitude among some floats, or a NaN if there is one. As integers, magnitudes keep
/// their order, and NaN comes after them all.
struct LargestMagnitude {
  std::int32_t bits = 0;

  KERNELGATE_DEVICE static LargestMagnitude of(float value) {
    return {std::bit_cast<std::int32_t>(value) & 0x7FFFFFFF};
  }
  friend KERNELGATE_DEVICE LargestMagnitude operator+(LargestMagnitude a, LargestMagnitude b) {
    return a.bits > b.bits ? a : b;
  }
};

struct Fp8 {
  static constexpr std::int32_t kExponentBits = 0x7F800000;
  /// In both formats.
  static constexpr std::int32_t kNan = 0x7F;

  DType dtype;
  float largest;
  float smallest_normal;
  /// The fraction bits that a float has and this format lacks.
  int dropped_bits;

  static Fp8 of(const Call& call) {
    const bool is_e4m3 = call.integer("format") == static_cast<int>(Fp8Format::e4m3);
    return is_e4m3 ? Fp8{DType::e4m3, 448, 0x1p-6F, 20} : Fp8{DType::e5m2, 57344, 0x1p-14F, 21};
  }

  KERNELGATE_DEVICE float scale_for(LargestMagnitude block) const {
    constexpr float kLeast = std::numeric_limits<float>::min();
    const float scale = std::bit_cast<float>(block.bits) / largest;
    return scale < kLeast ? kLeast : scale;
  }

  /// To nearest even, saturating. The value is added to a power of two whose floats are spaced as
  /// this format's are at the value, so the sum's last bits count those spaces.
  KERNELGATE_DEVICE std::uint8_t encode(float value) const {
    if (std::isnan(value)) return kNan;
    const float size = std::min(std::abs(value), largest);
    const auto lowest = std::bit_cast<std::int32_t>(smallest_normal);
    const std::int32_t binade = std::max(std::bit_cast<std::int32_t>(size) & kExponentBits, lowest);
    const float sum = size + std::bit_cast<float>(binade + (dropped_bits << 23));
    const std::int32_t code =
        std::bit_cast<std::int32_t>(sum) + ((binade - lowest) >> dropped_bits);
    return static_cast<std::uint8_t>(code | (std::signbit(value) ? 0x80 : 0));
  }
};

}  // namespace kernelgate
