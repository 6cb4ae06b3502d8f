// The error rules of sums, extremes and scans, each along the last axis.
#pragma once

#include <atomic>

#include "reference/graph/arithmetic.h"
#include "reference/graph/array.h"

namespace kernelgate::reference {

/// In any order, k additions are off by at most k·u·Σ|term| (Jeannerod and Rump, 2013).
template <class Real>
class Summation {
 public:
  using Value = Bounded<Real>;

  void add(const Value& term) {
    sum_.add(term.value);
    plain_.add(term.near());
    keeps_nan_ = keeps_nan_ || term.is_kept_nan();
    errors_ += term.error();
    magnitudes_ += term.is_finite() ? term.size() : 0;
    ++(term.is_exact_zero() ? zeros_ : terms_);
    is_at_edge_ = is_at_edge_ || term.passes_edge();
  }

  bool is_zero_mean() const {
    return reference::is_zero_mean(approximate(sum_.value()), magnitudes_, terms_);
  }

  Value total(const Arithmetic<Real>& rules) const {
    const std::int64_t additions = terms_ + (rules.model.may_be_running_mean ? zeros_ : 0) - 1;
    const Size<Real> reach = magnitudes_ + errors_;
    const Size<Real> own =
        rules.model.roundings(additions, is_zero_mean()) * rules.roundoff * reach;
    const Size<Real> lost = rules.model.allows_plain_sums() ? plain_.loss(rules.roundoff) : 0;
    return rules
        .result(sum_.value(), errors_ + own + lost, 0, 0,
                is_at_edge_ || reach > rules.rescaling_limit)
        .keeping_nan(keeps_nan_);
  }

 private:
  Sum<Real> sum_;
  PlainSum<Size<Real>> plain_;
  Size<Real> errors_ = 0;
  Size<Real> magnitudes_ = 0;
  std::int64_t terms_ = 0;
  std::int64_t zeros_ = 0;
  bool is_at_edge_ = false;
  bool keeps_nan_ = false;
};

/// One row of an array.
template <class Real>
struct Row {
  Bounded<Real>& operator[](std::int64_t index) const { return first[index * stride]; }

  Bounded<Real>* first;
  std::int64_t stride;
  std::int64_t length;
};

template <class Real>
Row<Real> row_of(const Array<Real>& array, std::int64_t offset) {
  return {array.memory.get() + offset, array.stride(), array.length()};
}

/// The first of the largest, or any other that may be the largest.
template <class Real>
Bounded<Real> position_of_largest(const Row<Real>& row) {
  std::int64_t best = 0;
  for (std::int64_t index = 1; index < row.length && !std::isnan(row[best].near()); ++index) {
    if (!(row[index].value <= row[best].value)) best = index;
  }
  std::int64_t reach = 0;
  bool is_at_edge = false;
  for (std::int64_t index = 0; index < row.length; ++index) {
    if (Arithmetic<Real>::compared(true, row[index], row[best]).error() > 0) {
      reach = std::max(reach, std::abs(index - best));
    }
    is_at_edge = is_at_edge || (row[index].passes_edge() && !row[index].is_masked());
  }
  return {static_cast<Size<Real>>(best), static_cast<Size<Real>>(reach), is_at_edge};
}

/// For the primitives from `sum` to `running_max`.
template <class Real>
class Reduction {
 public:
  using Value = Bounded<Real>;

  Reduction(Primitive primitive, const Arithmetic<Real>& rules, std::atomic<bool>& has_zero_mean)
      : primitive_(primitive), rules_(rules), has_zero_mean_(has_zero_mean) {}

  Array<Real> of(const Array<Real>& operand, const Extents& extents) const {
    const Array<Real> result = Array<Real>::make(extents);
    const Layout starts = is_running() ? result.layout.outer(1) : result.layout;
    for_each_stretch({operand.layout.outer(1), starts}, operand.length(), [&](const Stretch& rows) {
      for (std::int64_t row = 0; row < rows.count; ++row) {
        reduce(row_of(operand, rows.at(0, row)), operand.is_input, &result[rows.at(1, row)]);
      }
    });
    return result;
  }

 private:
  bool is_running() const { return primitive_ >= Primitive::running_sum; }

  void reduce(const Row<Real>& row, bool is_input, Value* out) const {
    if (primitive_ == Primitive::argmax) {
      *out = position_of_largest(row);
    } else if (primitive_ == Primitive::sum || primitive_ == Primitive::running_sum) {
      add_up(row, is_input, out);
    } else if (primitive_ == Primitive::max || primitive_ == Primitive::running_max) {
      fold(row, Value(-Value::kUnknown), out, Arithmetic<Real>::maximum);
    } else {
      fold(row, Value(1), out, [&](const Value& so_far, const Value& factor) {
        // In another order, a partial product could underflow where this one does not.
        return rules_.multiply(rules_.entering(so_far, true),
                               is_input ? rules_.entering(factor, true) : factor);
      });
    }
  }

  void add_up(const Row<Real>& row, bool is_input, Value* out) const {
    Summation<Real> sum;
    for (std::int64_t index = 0; index < row.length; ++index) {
      sum.add(is_input ? rules_.entering(row[index], false) : row[index]);
      if (is_running()) out[index] = sum.total(rules_);
    }
    if (!is_running()) *out = sum.total(rules_);
    if (sum.is_zero_mean()) has_zero_mean_ = true;
  }

  template <class Combine>
  void fold(const Row<Real>& row, Value so_far, Value* out, const Combine& combine) const {
    for (std::int64_t index = 0; index < row.length; ++index) {
      so_far = combine(so_far, row[index]);
      if (is_running()) out[index] = so_far;
    }
    if (!is_running()) *out = so_far;
  }

  Primitive primitive_;
  const Arithmetic<Real>& rules_;
  std::atomic<bool>& has_zero_mean_;
};

}  // namespace kernelgate::reference
