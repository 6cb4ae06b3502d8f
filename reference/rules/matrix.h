#pragma once

#include <vector>

#include "reference/numbers/precise.h"

namespace kernelgate::reference {

/// Dense and row-major.
template <class Number>
struct Matrix {
  Matrix(std::int64_t height, std::int64_t width)
      : rows(height), columns(width), elements(height * width) {}

  std::int64_t rows;
  std::int64_t columns;
  std::vector<Number> elements;
};

/// For Precise, Extended and double.
template <class Number>
Matrix<Number> operator*(const Matrix<Number>& a, const Matrix<Number>& b);

}  // namespace kernelgate::reference
