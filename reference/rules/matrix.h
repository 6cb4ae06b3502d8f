#pragma once

#include <algorithm>
#include <cmath>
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

/// The largest 2-norm of a row of `a`, times that of a column of `b`.
template <class Number>
Number largest_norms(const Matrix<Number>& a, const Matrix<Number>& b) {
  std::vector<Number> rows(a.rows + 1);
  std::vector<Number> columns(b.columns + 1);
  for (std::int64_t index = 0; index < std::ssize(a.elements); ++index) {
    rows[index / a.columns] += a.elements[index] * a.elements[index];
  }
  for (std::int64_t index = 0; index < std::ssize(b.elements); ++index) {
    columns[index % b.columns] += b.elements[index] * b.elements[index];
  }
  return std::sqrt(std::ranges::max(rows)) * std::sqrt(std::ranges::max(columns));
}

/// For Precise, Extended, double and float.
template <class Number>
Matrix<Number> operator*(const Matrix<Number>& a, const Matrix<Number>& b);

/// For double and float, on the CPU's widest vectors. The order of each sum does not depend on the
/// threads, or on the other rows and columns.
template <class Number>
void add_product(const Matrix<Number>& a, const Matrix<Number>& b, Matrix<Number>& sum);

}  // namespace kernelgate::reference
