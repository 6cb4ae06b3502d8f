#pragma once

#include <cstdint>
#include <type_traits>

#include "kernelgate/call.h"

namespace kernelgate {

/// scale on one integer. Wrapping arithmetic gives the same bits for signed and unsigned types.
template <class Bits>
struct WrappingScale {
  std::common_type_t<Bits, unsigned> factor;
  Bits term;

  static WrappingScale of(const Call& call) {
    const auto scale = static_cast<std::uint64_t>(call.integer("scale"));
    const auto bias = static_cast<std::uint64_t>(call.integer("bias"));
    return {static_cast<Bits>(scale),
            static_cast<Bits>(call.flag("bias_after_scale") ? bias : scale * bias)};
  }

  constexpr Bits operator()(Bits x) const { return static_cast<Bits>(x * factor + term); }
};

}  // namespace kernelgate
