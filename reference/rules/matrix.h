#pragma once

#include <vector>

#include "reference/numbers/precise.h"

namespace kernelgate::reference {

/// A loop over fewer elements of a matrix is not shared out.
inline constexpr std::int64_t kElementsWorthThreads = 1 << 16;

/// Dense and row-major.
template <class Number>
struct Matrix {
  Matrix(std::int64_t height, std::int64_t width)
      : rows(height), columns(width), elements(height * width) {}

  std::int64_t rows;
  std::int64_t columns;
  std::vector<Number> elements;
};

/// For Precise, Extended, double and float.
template <class Number>
Matrix<Number> operator*(const Matrix<Number>& a, const Matrix<Number>& b);

/// For double and float, on the CPU's widest vectors. The order of each sum does not depend on the
/// threads, or on the other rows and columns.
template <class Number>
void add_product(const Matrix<Number>& a, const Matrix<Number>& b, Matrix<Number>& sum);

}  // namespace kernelgate::reference
