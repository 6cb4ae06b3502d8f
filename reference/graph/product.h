// The error rule of a matrix product: that of a sum of products, taken a matrix at a time.
#pragma once

#include <atomic>

#include "reference/graph/arithmetic.h"
#include "reference/graph/array.h"
#include "reference/graph/matrix.h"

namespace kernelgate::reference {

/// One matrix of an operand, taken apart.
template <class Real>
struct Factor {
  using Number = Size<Real>;

  Factor(const Array<Real>& array, std::int64_t offset, const Arithmetic<Real>& rules)
      : values(array.layout.outer(1).extents.back(), array.length()),
        sizes(values.rows, values.columns),
        errors(values.rows, values.columns),
        edge_rows(values.rows),
        edge_columns(values.columns),
        loss(rules.operand + (array.is_input ? rules.input : 0)) {
    const std::int64_t row_stride = array.layout.outer(1).strides.back();
    for (std::int64_t row = 0, index = 0; row < values.rows; ++row) {
      for (std::int64_t column = 0; column < values.columns; ++column, ++index) {
        const Bounded<Real>& x = array[offset + row * row_stride + column * array.stride()];
        values.elements[index] = x.value;
        sizes.elements[index] = x.is_finite() ? x.size() : 0;
        errors.elements[index] = rules.flushable_error(x);
        has_errors = has_errors || errors.elements[index] > 0;
        if (!(array.is_input ? rules.entering(x, true) : x).passes_edge()) continue;
        edge_rows[row] = true;
        edge_columns[column] = true;
      }
    }
  }

  Matrix<Real> values;
  Matrix<Number> sizes;
  Matrix<Number> errors;
  bool has_errors = false;
  std::vector<bool> edge_rows;
  std::vector<bool> edge_columns;
  /// A further error that is the same share of every element.
  Number loss;
};

/// (|a| + its errors)·(|b| + its errors) − |a|·|b|, without the cancellation.
template <class Real>
std::vector<Size<Real>> carried_errors(const Factor<Real>& a, const Factor<Real>& b) {
  std::vector<Size<Real>> carried(a.values.rows * b.values.columns);
  if (b.has_errors) carried = (a.sizes * b.errors).elements;
  if (!a.has_errors) return carried;
  Matrix reach = b.sizes;
  std::ranges::transform(reach.elements, b.errors.elements, reach.elements.begin(), std::plus());
  std::ranges::transform(carried, (a.errors * reach).elements, carried.begin(), std::plus());
  return carried;
}

/// Returns whether any of its sums has terms of mean zero.
template <class Real>
bool multiply_matrices(const Factor<Real>& a, const Factor<Real>& b, const Arithmetic<Real>& rules,
                       Bounded<Real>* out) {
  using Number = Size<Real>;
  const std::int64_t terms = a.values.columns;
  const Matrix values = a.values * b.values;
  const Matrix magnitudes = a.sizes * b.sizes;
  const std::vector<Number> carried = carried_errors(a, b);
  const Number lost = a.loss + b.loss + a.loss * b.loss;
  // √n roundings already leave room for a matrix unit that truncates, so they are not doubled.
  const Number worst = rules.model.roundings(terms, false) * rules.roundoff;
  const Number usual = rules.model.bound == Bound::typical
                           ? rules.model.roundings(terms, true) * rules.roundoff / 2
                           : worst;
  bool has_zero_mean = false;
  for (std::int64_t row = 0, index = 0; row < values.rows; ++row) {
    for (std::int64_t column = 0; column < values.columns; ++column, ++index) {
      const Real& value = values.elements[index];
      const bool cancels = is_zero_mean(approximate(value), magnitudes.elements[index], terms);
      const Number reach = magnitudes.elements[index] + carried[index];
      const Number own = (lost + (cancels ? usual : worst) * (1 + lost)) * reach;
      const Number least = reach == 0 ? 0 : terms * std::max(rules.underflow, rules.flushed);
      out[index] = rules.result(value, carried[index] + own, 0, least,
                                a.edge_rows[row] || b.edge_columns[column] || reach > rules.roomy);
      has_zero_mean = has_zero_mean || cancels;
    }
  }
  return has_zero_mean;
}

template <class Real>
Array<Real> matrix_product(const Array<Real>& a, const Array<Real>& b, const Extents& extents,
                           const Arithmetic<Real>& rules, std::atomic<bool>& has_zero_mean) {
  const Array<Real> result = Array<Real>::make(extents);
  const std::int64_t weight = extents[extents.size() - 2] * extents.back();
  // Where there are too few matrices to share out, Eigen shares out each product.
  for_each_stretch(
      {a.layout.outer(2), b.layout.outer(2), result.layout.outer(2)}, weight,
      [&](const Stretch& batch) {
        for (std::int64_t one = 0; one < batch.count; ++one) {
          if (multiply_matrices<Real>({a, batch.at(0, one), rules}, {b, batch.at(1, one), rules},
                                      rules, result.memory.get() + batch.at(2, one))) {
            has_zero_mean = true;
          }
        }
      });
  return result;
}

}  // namespace kernelgate::reference
