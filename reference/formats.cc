#include "reference/formats.h"

#include <array>
#include <vector>

namespace kernelgate::reference {
namespace {

constexpr Extended kInfinity = std::numeric_limits<Extended>::infinity();

// In the order of kFloatTypes.
constexpr std::array<Format, 4> kFormats{{
    {0x1p-24L, 0x1p-126L, 0x1.FFFFFEp127L},
    {0x1p-53L, 0x1p-1022L, 0x1.FFFFFFFFFFFFFp1023L},
    {0x1p-11L, 0x1p-14L, 0x1.FFCp15L},
    {0x1p-8L, 0x1p-126L, 0x1.FEp127L},
}};

/// A sign, then an exponent field, then `kFractionBits`, in 16 bits.
template <DType kType, int kFractionBits>
struct Encoding {
  static constexpr unsigned kSign = 0x8000;
  static constexpr unsigned kHiddenBit = 1U << kFractionBits;
  static constexpr unsigned kInfinite = kSign - kHiddenBit;
  static constexpr int kBias = static_cast<int>(kInfinite >> (kFractionBits + 1));

  static float decode_by_definition(unsigned bits) {
    const unsigned magnitude = bits % kSign;
    const int exponent = static_cast<int>(magnitude / kHiddenBit);
    const unsigned significand = magnitude % kHiddenBit + (exponent > 0 ? kHiddenBit : 0);
    float value =
        std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - kBias - kFractionBits);
    if (magnitude == kInfinite) value = std::numeric_limits<float>::infinity();
    if (magnitude > kInfinite) value = std::numeric_limits<float>::quiet_NaN();
    return bits >= kSign ? -value : value;
  }

  static float decode(std::uint16_t bits) {
    static const std::vector<float> table = [] {
      std::vector<float> values(std::size_t{2} * kSign);
      for (unsigned pattern = 0; pattern < values.size(); ++pattern) {
        values[pattern] = decode_by_definition(pattern);
      }
      return values;
    }();
    return table[bits];
  }

  static std::uint16_t encode(Extended unrounded) {
    const Format& format = format_of(kType);
    const auto value = static_cast<double>(format.round(unrounded));
    if (std::isnan(value)) return kInfinite + kHiddenBit / 2;
    const unsigned sign = std::signbit(value) ? kSign : 0;
    if (std::isinf(value)) return sign + kInfinite;
    // Patterns count the values upwards: whole binades, then steps within the last.
    const auto step = static_cast<double>(format.spacing(value));
    const int binades = std::ilogb(step) + kFractionBits + kBias - 1;
    return sign + binades * kHiddenBit + static_cast<unsigned>(std::abs(value) / step);
  }
};

using Half = Encoding<DType::f16, 10>;
using Brain = Encoding<DType::bf16, 7>;

/// Calls `visit` with a reference to the element, for the types that C++ itself has.
template <class Visit>
auto visit_native(const Tensor& tensor, std::int64_t index, Visit visit) {
  switch (tensor.dtype()) {
    case DType::f32:
      return visit(tensor.data<float>()[index]);
    case DType::f64:
      return visit(tensor.data<double>()[index]);
    case DType::i8:
      return visit(tensor.data<std::int8_t>()[index]);
    case DType::i16:
      return visit(tensor.data<std::int16_t>()[index]);
    case DType::i32:
      return visit(tensor.data<std::int32_t>()[index]);
    case DType::i64:
      return visit(tensor.data<std::int64_t>()[index]);
    default:
      return visit(tensor.data<std::uint8_t>()[index]);
  }
}

}  // namespace

const Format& format_of(DType dtype) {
  return kFormats.at(static_cast<std::size_t>(dtype));
}

Extended Format::round(Extended value) const {
  if (!std::isfinite(value)) return value;
  if (std::abs(value) / 2 > largest) return value > 0 ? kInfinity : -kInfinity;
  // Extended's own spacing is this format's at `shift`, so the addition does the rounding.
  constexpr Extended kOneUnitApart = Extended{1.5} / std::numeric_limits<Extended>::epsilon();
  const Extended shift = kOneUnitApart * spacing(value);
  const Extended rounded = (std::abs(value) + shift) - shift;
  const Extended size = rounded > largest ? kInfinity : rounded;
  return std::signbit(value) ? -size : size;
}

Extended read(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::f16) return Half::decode(tensor.data<std::uint16_t>()[index]);
  if (tensor.dtype() == DType::bf16) return Brain::decode(tensor.data<std::uint16_t>()[index]);
  return visit_native(tensor, index, [](auto element) { return static_cast<Extended>(element); });
}

void write(const Tensor& tensor, std::int64_t index, Extended value) {
  if (tensor.dtype() == DType::f16) {
    tensor.data<std::uint16_t>()[index] = Half::encode(value);
  } else if (tensor.dtype() == DType::bf16) {
    tensor.data<std::uint16_t>()[index] = Brain::encode(value);
  } else {
    visit_native(tensor, index, [value]<class T>(T& element) { element = static_cast<T>(value); });
  }
}

}  // namespace kernelgate::reference
