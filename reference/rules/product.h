// The error rule of a matrix product: that of a sum of products, taken a matrix at a time.
#pragma once

#include <numeric>

#include "reference/interrupted.h"
#include "reference/rules/arithmetic.h"
#include "reference/rules/array.h"
#include "reference/rules/exactness.h"
#include "reference/rules/matrix.h"

namespace kernelgate::reference {

/// One matrix of an operand, taken apart.
template <class Real>
struct Factor {
  using Number = Magnitude<Real>;

  Factor(const Array<Real>& array, bool is_input, std::int64_t offset,
         const Arithmetic<Real>& rules)
      : values(array.layout.outer(1).extents.back(), array.length()),
        sizes(values.rows, values.columns),
        errors(values.rows, values.columns),
        edge_rows(values.rows),
        edge_columns(values.columns),
        loss(is_input ? rules.input : 0) {
    constexpr std::int64_t kSide = 8;
    const std::int64_t row_stride = array.layout.outer(1).strides.back();
    const auto at = [&, stride = array.stride()](std::int64_t row, std::int64_t column) -> auto& {
      return array[offset + row * row_stride + column * stride];
    };
    const auto is_at_edge = [&](const Bounded<Real>& x) {
      return (is_input ? rules.entering(x, true) : x).passes_edge();
    };
    const bool is_large = values.rows * values.columns > kElementsWorthThreads;
    bool errs = false;
    bool is_unusual = false;
    // In small squares, since a weight is often transposed.
#pragma omp parallel for reduction(|| : errs, is_unusual) if (is_large)
    for (std::int64_t top = 0; top < values.rows; top += kSide) {
      const std::int64_t bottom = std::min(top + kSide, values.rows);
      for (std::int64_t left = 0; left < values.columns; left += kSide) {
        const std::int64_t right = std::min(left + kSide, values.columns);
        for (std::int64_t row = top; row < bottom; ++row) {
          for (std::int64_t column = left; column < right; ++column) {
            const Bounded<Real>& x = at(row, column);
            const std::int64_t index = row * values.columns + column;
            const Number error = x.error() + truncation_of(x, rules);
            errs |= error > 0;
            is_unusual |= x.is_kept_nan() || is_at_edge(x);
            sizes.elements[index] = x.is_finite() ? x.size() : 0;
            values.elements[index] = x.value;
            errors.elements[index] = error;
          }
        }
      }
    }
    has_errors = errs;
    for (std::int64_t row = 0; row < values.rows && is_unusual; ++row) {
      for (std::int64_t column = 0; column < values.columns; ++column) {
        if (at(row, column).is_kept_nan()) {
          if (!kept_nans) kept_nans.emplace(values.rows, values.columns);
          kept_nans->elements[row * values.columns + column] = 1;
        }
        if (is_at_edge(at(row, column))) edge_rows[row] = edge_columns[column] = true;
      }
    }
  }

  /// Whether nothing is known of some element in each row, and so of any element of a product in
  /// which this is the left factor. A deep graph soon comes to that.
  bool spoils_each_row() const {
    for (std::int64_t row = 0; row < errors.rows; ++row) {
      const auto line = std::span(errors.elements).subspan(row * errors.columns, errors.columns);
      if (std::ranges::find(line, Bounded<Real>::kUnknown) == line.end()) return false;
    }
    return true;
  }

  bool spoils_each_column() const {
    for (std::int64_t column = 0; column < errors.columns; ++column) {
      std::int64_t row = 0;
      while (row < errors.rows &&
             errors.elements[row * errors.columns + column] != Bounded<Real>::kUnknown) {
        ++row;
      }
      if (row == errors.rows) return false;
    }
    return true;
  }

  /// What TF32 may take from an element. It holds every f16 and bf16 value as it is.
  static Number truncation_of(const Bounded<Real>& x, const Arithmetic<Real>& rules) {
    constexpr int kBitsOfTf32 = 11;
    if (rules.operand == 0 || !x.is_finite()) return 0;
    const bool is_held = x.error() == 0 && fits_bits<kBitsOfTf32>(x.near());
    return is_held ? 0 : rules.operand * (x.size() + x.error());
  }

  /// 1 for each element that cannot be zero, and 0 for the others.
  Matrix<Number> nonzeros() const {
    Matrix<Number> flags(values.rows, values.columns);
    for (std::size_t index = 0; index < flags.elements.size(); ++index) {
      const Bounded<Real> x(values.elements[index], errors.elements[index]);
      flags.elements[index] = x.may_be_zero() ? 0 : 1;
    }
    return flags;
  }

  Matrix<Real> values;
  Matrix<Number> sizes;
  Matrix<Number> errors;
  /// 1 for each NaN that a kernel must keep, if there is any.
  std::optional<Matrix<Number>> kept_nans;
  bool has_errors = false;
  std::vector<bool> edge_rows;
  std::vector<bool> edge_columns;
  /// A further error that is the same share of every element.
  Number loss;
};

/// (|a| + its errors)·(|b| + its errors) − |a|·|b|, without the cancellation.
template <class Real>
std::vector<Magnitude<Real>> carried_errors(const Factor<Real>& a, const Factor<Real>& b) {
  std::vector<Magnitude<Real>> carried(a.values.rows * b.values.columns);
  if (b.has_errors) carried = (a.sizes * b.errors).elements;
  if (!a.has_errors) return carried;
  Matrix reach = b.sizes;
  std::ranges::transform(reach.elements, b.errors.elements, reach.elements.begin(), std::plus());
  std::ranges::transform(carried, (a.errors * reach).elements, carried.begin(), std::plus());
  return carried;
}

/// A NaN is kept wherever it meets a factor that cannot be zero.
template <class Real>
void keep_nans(const Factor<Real>& a, const Factor<Real>& b, Bounded<Real>* out) {
  const auto keep_where = [out](const Matrix<Magnitude<Real>>& meetings) {
    for (std::size_t index = 0; index < meetings.elements.size(); ++index) {
      out[index] = out[index].keeping_nan(meetings.elements[index] > 0);
    }
  };
  if (a.kept_nans) keep_where(*a.kept_nans * b.nonzeros());
  if (b.kept_nans) keep_where(a.nonzeros() * *b.kept_nans);
}

/// What one running sum loses of these elements in a row of the product. They go together, so that
/// `b` is read by rows.
template <class Real>
std::vector<Magnitude<Real>> running_losses(const Matrix<Real>& a, const Matrix<Real>& b,
                                            std::int64_t row, std::span<const std::int64_t> columns,
                                            Magnitude<Real> roundoff) {
  std::vector<PlainSum<Magnitude<Real>>> sums(columns.size());
  for (std::int64_t term = 0; term < a.columns && !columns.empty(); ++term) {
    const Magnitude<Real> factor = approximate(a.elements[row * a.columns + term]);
    for (std::size_t at = 0; at < columns.size(); ++at) {
      sums[at].add(factor * approximate(b.elements[term * b.columns + columns[at]]));
    }
  }
  std::vector<Magnitude<Real>> losses(b.columns);
  for (std::size_t at = 0; at < columns.size(); ++at) {
    losses[columns[at]] = sums[at].loss(roundoff);
  }
  return losses;
}

/// Returns whether any of its sums has terms of mean zero. Unless `known` is null, it has the
/// values.
template <class Real>
bool multiply_matrices(const Factor<Real>& a, const Factor<Real>& b, const Arithmetic<Real>& rules,
                       const Bounded<Real>* known, Bounded<Real>* out) {
  using Number = Magnitude<Real>;
  const std::int64_t terms = a.values.columns;
  const Matrix values = known != nullptr ? Matrix<Real>(0, 0) : a.values * b.values;
  const bool is_unknown = a.spoils_each_row() || b.spoils_each_column();
  const Matrix magnitudes =
      is_unknown ? Matrix<Number>(a.values.rows, b.values.columns) : a.sizes * b.sizes;
  const std::vector<Number> carried =
      is_unknown ? std::vector(magnitudes.elements.size(), Bounded<Real>::kUnknown)
                 : carried_errors(a, b);
  const Number lost = a.loss + b.loss + a.loss * b.loss;
  // √n roundings already leave room for a matrix unit that truncates, so they are not doubled.
  const Number worst = rules.roundings(terms, false) * rules.roundoff;
  const Number usual =
      rules.bound == Bound::typical ? rules.roundings(terms, true) * rules.roundoff / 2 : worst;
  // The doubled roundings of a matrix unit cover any order of a shorter sum.
  const bool may_run_long = rules.allows_plain_sums() && terms > 2 * sum_roundings(terms);
  // Each part is rounded, and so is each total of them.
  const Number split = parts_of_sum(terms) * rules.partial_sum;
  const Number spread = rules.normwise > 0 ? rules.normwise * largest_norms(a.sizes, b.sizes) : 0;
  const auto value_at = [&](std::int64_t index) -> const Real& {
    return known != nullptr ? known[index].value : values.elements[index];
  };
  const auto cancels_at = [&](std::int64_t index) {
    return is_zero_mean(approximate(value_at(index)), magnitudes.elements[index], terms);
  };
  const auto losses_in = [&](std::int64_t row) {
    std::vector<std::int64_t> columns(magnitudes.columns);
    std::iota(columns.begin(), columns.end(), 0);
    std::erase_if(columns,
                  [&](auto column) { return cancels_at(row * b.values.columns + column); });
    return running_losses(a.values, b.values, row, columns, rules.roundoff);
  };
  const bool has_losses = may_run_long && !is_unknown;
  const bool is_large =
      std::ssize(magnitudes.elements) * (has_losses ? terms : 1) > kElementsWorthThreads;
  bool has_zero_mean = false;
#pragma omp parallel for reduction(|| : has_zero_mean) if (is_large)
  for (std::int64_t row = 0; row < magnitudes.rows; ++row) {
    if (is_evaluation_stopped) continue;
    const std::vector<Number> losses = has_losses ? losses_in(row) : std::vector<Number>();
    for (std::int64_t column = 0; column < magnitudes.columns; ++column) {
      const std::int64_t index = row * magnitudes.columns + column;
      const bool cancels = cancels_at(index);
      const Number reach = magnitudes.elements[index] + carried[index];
      const Number rounded = (lost + split + (cancels ? usual : worst) * (1 + lost)) * reach +
                             spread + (has_losses ? losses[column] : 0);
      const Number least = reach == 0 ? 0 : terms * std::max(rules.underflow, rules.flushed);
      out[index] =
          rules.result(value_at(index), carried[index] + rounded, 0, least,
                       a.edge_rows[row] || b.edge_columns[column] || reach > rules.rescaling_limit);
      has_zero_mean = has_zero_mean || cancels;
    }
  }
  keep_nans(a, b, out);
  return has_zero_mean;
}

}  // namespace kernelgate::reference
