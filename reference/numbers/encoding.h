#pragma once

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

 private:
  float decode_by_definition(unsigned bits) const;

  detail::FloatLayout layout_;
  Format<double> format_;
  unsigned sign_;
  unsigned hidden_bit_;
  std::vector<float> values_;
};

/// Whether it is a floating-point type that C++ lacks.
constexpr bool is_encoded(DType dtype) {
  return is_float(dtype) && size_of(dtype) <= 2;
}

/// For a type that is_encoded().
const Encoding& encoding_of(DType dtype);

}  // namespace kernelgate::reference
