// Dropout masks in local memory. The scalar unit draws them, and the vector unit applies them.
#pragma once

#include "kernels/ops/dropout_factor.h"
#include "kernels/xpu/driver.h"

namespace kernelgate::xpu {

/// Makes the mask, and stores it.
struct DrawMask {
  philox::Stream random;
  std::uint32_t threshold;
  Global<std::uint8_t> mask;

  static DrawMask of(const Call& call) {
    return {dropout_stream(call), philox::keep_threshold(call.real("p")),
            call.flag("is_test") ? Global<std::uint8_t>() : output<std::uint8_t>(call, "mask")};
  }

  void operator()(Local<std::uint8_t>& kept, std::int64_t first, int count) const {
    constexpr int kFields = philox::kFieldsPerBlock;
    unsigned bits = 0;
    for (int index = 0; index < count; ++index) {
      const std::int64_t field = (first + index) % kFields;
      if (index == 0 || field == 0)
        bits = philox::keep_bits(random, threshold, (first + index) / kFields);
      kept.set(index, bits >> field & 1);
    }
    kept.drain(mask + first, count);
  }
};

inline Mask kept_lanes(const Local<std::uint8_t>& kept, At at) {
  Mask lanes{};
  for (int lane = 0; lane < at.count; ++lane) {
    lanes[lane] = kept.get(at.index + lane) != 0;
  }
  return lanes;
}

}  // namespace kernelgate::xpu
