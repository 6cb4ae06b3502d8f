// The number formats, from their definitions. Nothing here is shared with a kernel.
// `Number` is Extended, or double where no element is wider than 32 bits.
#pragma once

#include <algorithm>
#include <array>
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

template <class Number>
struct Format {
  /// Half the spacing of the values just above 1.
  Number unit_roundoff;
  Number smallest_normal;
  Number largest;
  /// What a larger value rounds to: infinity, or NaN in a format that has none.
  Number overflow;

  static constexpr Format of(const detail::FloatLayout& layout) {
    using Limits = std::numeric_limits<Number>;
    const auto power = [](int exponent) {
      Number value = 1;
      for (int step = 0; step < std::max(exponent, -exponent); ++step) {
        value *= exponent < 0 ? 0.5 : 2;
      }
      return value;
    };
    const int bias = (1 << layout.exponent_bits) / 2 - 1;
    const Number epsilon = power(-layout.fraction_bits);
    const Number nan = Limits::quiet_NaN();
    switch (layout.specials) {
      case detail::Specials::ieee:
        return {epsilon / 2, power(1 - bias), (2 - epsilon) * power(bias), Limits::infinity()};
      case detail::Specials::finite:
        return {epsilon / 2, power(1 - bias), (2 - 2 * epsilon) * power(bias + 1), nan};
      default:
        return {epsilon / 2, power(-bias), (2 - epsilon) * power(bias), nan};
    }
  }

  Number smallest_subnormal() const { return 2 * unit_roundoff * smallest_normal; }

  /// The distance between neighbouring values around a finite `value`, which need not be one.
  Number spacing(Number value) const {
    const Number size = std::min(std::max(std::abs(value), smallest_normal), largest);
    constexpr std::uint64_t kExponent = std::uint64_t{0x7FF} << 52;
    const Number power =
        std::bit_cast<double>(std::bit_cast<std::uint64_t>(static_cast<double>(size)) & kExponent);
    // The conversion to double can round up into the next binade.
    return (power > size ? 1 : 2) * unit_roundoff * power;
  }

  /// To nearest, ties to even.
  Number round(Number value) const {
    if (std::isnan(value)) return value;
    // A format without a fraction has no sign and no zero.
    if (unit_roundoff == 0.5) value = std::max(std::abs(value), smallest_normal);
    // Number's own spacing is this format's at `shift`, so the addition does the rounding.
    constexpr Number kOneUnitApart = Number{1.5} / std::numeric_limits<Number>::epsilon();
    const Number shift = kOneUnitApart * spacing(value);
    const Number rounded = (std::abs(value) + shift) - shift;
    return std::copysign(rounded > largest ? overflow : rounded, value);
  }

  /// Whether a sum of squares is so large or so small that plain code may lose it.
  bool square_at_edge(Number square) const {
    return near_overflow(square) || (square > 0 && square < smallest_normal / unit_roundoff);
  }
  bool near_overflow(Number size) const { return size > largest / 4 && std::isfinite(size); }
};

/// `dtype` is a floating-point type.
template <class Number = Extended>
const Format<Number>& format_of(DType dtype) {
  static constexpr auto kFormats = [] {
    std::array<Format<Number>, detail::kTypeRows.size()> formats{};
    std::ranges::transform(detail::kTypeRows, formats.begin(), [](const detail::TypeRow& row) {
      return Format<Number>::of(row.layout);
    });
    return formats;
  }();
  return kFormats[static_cast<std::size_t>(dtype)];
}

/// The lowest bit pattern that is a NaN. So are all above it, up to the top bit. A format that has
/// no NaN below that bit gives the bit itself.
constexpr std::uint64_t first_nan(const detail::FloatLayout& layout) {
  const std::uint64_t sign = std::uint64_t{1} << (layout.exponent_bits + layout.fraction_bits);
  switch (layout.specials) {
    case detail::Specials::ieee:
      return sign - (std::uint64_t{1} << layout.fraction_bits) + 1;
    case detail::Specials::finite:
      return sign - 1;
    case detail::Specials::unsigned_zero:
      return sign;
    default:
      return sign / 2;
  }
}

/// An element of a host tensor, exactly.
template <class Number = Extended>
Number read(const Tensor& tensor, std::int64_t index);

/// Rounds `value` to a floating-point tensor's type, and stores it. For any other type, `value`
/// must be an integer within its range.
template <class Number>
void write(const Tensor& tensor, std::int64_t index, Number value);

}  // namespace kernelgate::reference
