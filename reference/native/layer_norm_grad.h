// The formula of layer_norm_grad, which the fused layer's gradient goes on from.
#pragma once

#include <vector>

#include "kernels/ops/rows.h"
#include "reference/native/native.h"

namespace kernelgate::reference::norm_gradient {

inline constexpr int kDxK = 16;

/// The roundings on |x| + |mean| that `standard` allows a kernel that multiplies x − mean out.
inline constexpr double kExpansionRoundings = 4;

/// One element's terms, with their sizes: each counts as at least C's smallest normal.
template <class Real>
struct Terms {
  Real dy;
  Real q;
  Real h;
  Magnitude<Real> q_size;
  Magnitude<Real> h_size;
  /// s·(|x| + |mean|): the size of h before its cancellation.
  Magnitude<Real> expanded_h;
  bool overflows;
  /// Whether C may round q or h to 0, which makes NaN of an infinite factor.
  bool vanishes;
};

template <class Real>
class Row {
 public:
  Row(const Call& call, const Tensor& x, std::int64_t index, std::int64_t width)
      : compute_(compute_format<Real>(call)),
        x_(x),
        dy_(call.input("dy")),
        scale_(call.inputs("scale"), 1),
        first_(index * width),
        mean_(Values<Real>(call.input("mean"))[index]),
        divisor_(Values<Real>(call.input("variance"))[index] + call.real("epsilon")),
        s_(Real(1) / square_root(divisor_)) {}

  const Real& s() const { return s_; }
  Magnitude<Real> floored(Magnitude<Real> size) const {
    return std::max(size, compute_.smallest_normal);
  }
  bool at_edge() const {
    return std::isinf(approximate(divisor_)) || compute_.square_at_edge(approximate(divisor_));
  }

  Terms<Real> terms(std::int64_t column) const {
    const Real x = x_[first_ + column];
    const Real dy = dy_[first_ + column];
    const Real distance = x - mean_;
    const Real q = dy * scale_[column];
    const Real h = distance * s_;
    const Magnitude<Real> largest = std::max(magnitude_of(distance), magnitude_of(h));
    return {dy,
            q,
            h,
            floored(magnitude_of(q)),
            floored(magnitude_of(h)),
            magnitude_of(s_) * (magnitude_of(x) + magnitude_of(mean_)),
            largest > compute_.largest && std::isfinite(largest),
            vanishes(q) || vanishes(h)};
  }

 private:
  bool vanishes(const Real& value) const {
    return magnitude_of(value) > 0 && magnitude_of(value) < compute_.smallest_subnormal();
  }

  const Format<Magnitude<Real>>& compute_;
  Values<Real> x_;
  Values<Real> dy_;
  Values<Real> scale_;
  std::int64_t first_;
  Real mean_;
  Real divisor_;
  Real s_;
};

/// A sum, the sum of its finite terms' sizes, and the same with x − mean multiplied out.
template <class Real>
struct SizedSum {
  Sum<Real> sum;
  PlainSum<Magnitude<Real>> plain;
  Magnitude<Real> size = 0;
  Magnitude<Real> expanded = 0;
  bool has_h = false;
  bool overflows = false;
  bool may_turn_nan = false;

  void add(const Real& term, Magnitude<Real> term_size) {
    sum.add(term);
    plain.add(approximate(term));
    if (std::isfinite(term_size)) size += term_size;
  }
  void add_times_h(const Real& factor, Magnitude<Real> factor_size, const Terms<Real>& terms,
                   const Row<Real>& row) {
    add(factor * terms.h, row.floored(factor_size * terms.h_size));
    has_h = true;
    expanded += factor_size * terms.expanded_h;
    overflows = overflows || terms.overflows;
    may_turn_nan = may_turn_nan || (terms.vanishes && std::isinf(magnitude_of(factor * terms.h)));
  }
};

/// Multiplied out, an infinite term comes with both signs, and makes a NaN.
template <class Real>
Rule standard_rule(const Real& value, bool advisory) {
  return advisory || std::isfinite(approximate(value)) ? advisory_if(advisory) : Rule::not_finite;
}

template <class Real, class Take>
void expect_dx(const Row<Real>& row, const SizedSum<Real>& q, const SizedSum<Real>& qh,
               std::int64_t width, const Format<Magnitude<Real>>& compute, const Take& take) {
  const auto count = static_cast<Magnitude<Real>>(width);
  const Real q_mean = q.sum.value() / count;
  const Real qh_mean = qh.sum.value() / count;
  const Magnitude<Real> q_size = q.size / count;
  const Magnitude<Real> qh_size = qh.size / count;
  const Magnitude<Real> qh_expanded = qh.expanded / count;
  const Magnitude<Real> s = magnitude_of(row.s());
  const Magnitude<Real> roundings =
      std::max(q.plain.roundings(compute.unit_roundoff), qh.plain.roundings(compute.unit_roundoff));
  const bool overflows = qh.overflows || compute.near_overflow(std::max(q.size, qh.size));
  const bool at_edge =
      row.at_edge() || compute.near_overflow(std::max(qh.expanded, qh.expanded / s));
  // Multiplied out, h's roundings meet a mean of q·h that has its own error.
  const Magnitude<Real> qh_computed = qh_size + compute.unit_roundoff * roundings * qh_expanded;

  for (std::int64_t column = 0; column < width; ++column) {
    const Terms<Real> terms = row.terms(column);
    const Magnitude<Real> bracket = terms.q_size + q_size + terms.h_size * qh_size;
    const Magnitude<Real> slack = roundings * (q_size + terms.h_size * qh_expanded) +
                                  kExpansionRoundings * terms.expanded_h * qh_computed;
    const Real value = row.s() * (terms.q - q_mean - terms.h * qh_mean);
    const bool advisory = overflows || compute.near_overflow(std::max(bracket, s * bracket)) ||
                          ((qh.may_turn_nan || terms.vanishes) && std::isinf(magnitude_of(value)));
    take(value, {s * bracket, s * slack, advisory_if(advisory),
                 standard_rule(value, advisory || at_edge)});
  }
}

template <class Real>
void expect_columns(const std::vector<SizedSum<Real>>& columns,
                    const Format<Magnitude<Real>>& compute, NativeOutput output) {
  for (const SizedSum<Real>& column : columns) {
    const bool advisory = column.overflows || compute.near_overflow(column.size) ||
                          (column.may_turn_nan && std::isinf(magnitude_of(column.sum.value())));
    const bool at_edge = advisory || compute.near_overflow(column.expanded);
    output.add(column.sum.value(),
               {column.size,
                column.plain.roundings(compute.unit_roundoff) * column.size +
                    kExpansionRoundings * column.expanded,
                advisory_if(advisory),
                column.has_h ? standard_rule(column.sum.value(), at_edge) : advisory_if(at_edge)});
  }
}

/// Expects dscale and dbias, and calls take(value, allowance) for each element of the gradient of
/// `x`.
template <class Real, class Take>
void differentiate(const Call& call, const Tensor& x, Expectations& expect,
                   const std::optional<Take>& take) {
  const Rows rows = normalized_rows(call);
  const auto& compute = compute_format<Real>(call);
  std::vector<SizedSum<Real>> dscale(rows.width);
  std::vector<SizedSum<Real>> dbias(rows.width);
  for (std::int64_t index = 0; index < rows.count; ++index) {
    const Row<Real> row(call, x, index, rows.width);
    SizedSum<Real> q;
    SizedSum<Real> qh;
    for (std::int64_t column = 0; column < rows.width; ++column) {
      const Terms<Real> terms = row.terms(column);
      q.add(terms.q, terms.q_size);
      qh.add_times_h(terms.q, terms.q_size, terms, row);
      dscale[column].add_times_h(terms.dy, magnitude_of(terms.dy), terms, row);
      dbias[column].add(terms.dy, magnitude_of(terms.dy));
    }
    if (take) expect_dx(row, q, qh, rows.width, compute, *take);
  }
  expect_columns(dscale, compute, {call, expect, "dscale", {.k = 13}});
  expect_columns(dbias, compute, {call, expect, "dbias", {.k = 9}});
}

}  // namespace kernelgate::reference::norm_gradient
