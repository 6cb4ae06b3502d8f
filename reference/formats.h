// The number formats, from their definitions. Nothing here is shared with a kernel.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "kernelgate/tensor.h"

namespace kernelgate::reference {

/// Holds every element of every type exactly, i64 included, and any product of a few of them.
using Extended = long double;
static_assert(std::numeric_limits<Extended>::digits >= 64 &&
              std::numeric_limits<Extended>::max_exponent >= 16384);

struct Format {
  /// Half the spacing of the values just above 1.
  Extended unit_roundoff;
  Extended smallest_normal;
  Extended largest;

  Extended smallest_subnormal() const { return 2 * unit_roundoff * smallest_normal; }

  /// The distance between neighbouring values around a finite `value`, which need not be one.
  Extended spacing(Extended value) const {
    const Extended size = std::clamp(std::abs(value), smallest_normal, largest);
    constexpr std::uint64_t kExponent = std::uint64_t{0x7FF} << 52;
    const Extended power =
        std::bit_cast<double>(std::bit_cast<std::uint64_t>(static_cast<double>(size)) & kExponent);
    // The conversion to double can round up into the next binade.
    return (power > size ? 1 : 2) * unit_roundoff * power;
  }

  /// To nearest, ties to even.
  Extended round(Extended value) const;

  /// Whether a sum of squares is so large or so small that plain code may lose it.
  bool square_at_edge(Extended square) const {
    return near_overflow(square) || (square > 0 && square < smallest_normal / unit_roundoff);
  }
  bool near_overflow(Extended size) const { return size > largest / 4 && std::isfinite(size); }
};

/// `dtype` is one of kFloatTypes.
const Format& format_of(DType dtype);

/// An element of a host tensor, exactly.
Extended read(const Tensor& tensor, std::int64_t index);

/// Rounds `value` to a floating-point tensor's type, and stores it. For any other type, `value`
/// must be an integer within its range.
void write(const Tensor& tensor, std::int64_t index, Extended value);

}  // namespace kernelgate::reference
