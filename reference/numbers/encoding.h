#pragma once

#include <span>
#include <vector>

#include "reference/numbers/formats.h"

namespace kernelgate::reference {

/// The bit patterns of a floating-point type of up to 16 bits.
class Encoding {
 public:
  explicit Encoding(const detail::FloatLayout& layout);

  float decode(unsigned bits) const { return values_[bits]; }
  /// `value` is one that the type holds.
  unsigned encode(double value) const;
  /// The pattern of the nearest value, as Format::round has it.
  unsigned encode_nearest(double value) const {
    return normals_.holds(value) ? normals_.nearest(value) : encode(format_.round(value));
  }
  void encode_nearest(std::span<const double> values, std::uint16_t* patterns) const;

 private:
  /// Between the smallest normal value and the largest, a double's patterns count the same values
  /// in finer steps.
  struct Normals {
    bool holds(double value) const {
      return std::abs(value) >= smallest && std::abs(value) <= largest;
    }
    unsigned nearest(double value) const {
      const std::uint64_t steps =
          std::bit_cast<std::uint64_t>(std::abs(value)) - std::bit_cast<std::uint64_t>(smallest);
      const std::uint64_t under_half = (std::uint64_t{1} << (finer - 1)) - 1;
      const std::uint64_t rounded = (steps + under_half + (steps >> finer & 1)) >> finer;
      return static_cast<unsigned>((value < 0 ? sign : 0) + hidden_bit + rounded);
    }

    double smallest;
    double largest;
    int finer;
    std::uint64_t sign;
    std::uint64_t hidden_bit;
  };

  float decode_by_definition(unsigned bits) const;

  detail::FloatLayout layout_;
  Format<double> format_;
  unsigned sign_;
  unsigned hidden_bit_;
  Normals normals_{format_.smallest_normal, format_.largest, 52 - layout_.fraction_bits, sign_,
                   hidden_bit_};
  std::vector<float> values_;
};

/// Whether it is a floating-point type that C++ lacks.
constexpr bool is_encoded(DType dtype) {
  return is_float(dtype) && size_of(dtype) <= 2;
}

/// For a type that is_encoded().
const Encoding& encoding_of(DType dtype);

/// Null unless the type is f16 or bf16.
inline const Encoding* encoding_if_16_bits(DType dtype) {
  return is_encoded(dtype) && size_of(dtype) == 2 ? &encoding_of(dtype) : nullptr;
}

}  // namespace kernelgate::reference
