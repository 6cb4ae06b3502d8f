#include "reference/formats.h"

#include <vector>

namespace kernelgate::reference {
namespace {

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

  template <class Number>
  static std::uint16_t encode(Number unrounded) {
    const auto value = static_cast<double>(format_of<Number>(kType).round(unrounded));
    if (std::isnan(value)) return kInfinite + kHiddenBit / 2;
    const unsigned sign = kSign * static_cast<unsigned>(std::signbit(value));
    if (std::isinf(value)) return sign + kInfinite;
    // Patterns count the values upwards: whole binades, then steps within the last.
    const double step = format_of<double>(kType).spacing(value);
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

template <class Number>
Number read(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::f16) return Half::decode(tensor.data<std::uint16_t>()[index]);
  if (tensor.dtype() == DType::bf16) return Brain::decode(tensor.data<std::uint16_t>()[index]);
  return visit_native(tensor, index, [](auto element) { return static_cast<Number>(element); });
}

template <class Number>
void write(const Tensor& tensor, std::int64_t index, Number value) {
  if (tensor.dtype() == DType::f16) {
    tensor.data<std::uint16_t>()[index] = Half::encode(value);
  } else if (tensor.dtype() == DType::bf16) {
    tensor.data<std::uint16_t>()[index] = Brain::encode(value);
  } else {
    visit_native(tensor, index, [value]<class T>(T& element) { element = static_cast<T>(value); });
  }
}

template double read(const Tensor&, std::int64_t);
template Extended read(const Tensor&, std::int64_t);
template void write(const Tensor&, std::int64_t, double);
template void write(const Tensor&, std::int64_t, Extended);

}  // namespace kernelgate::reference
