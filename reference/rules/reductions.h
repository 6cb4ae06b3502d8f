// The error rules of sums, extremes and scans, each along the last axis.
#pragma once

#include "reference/rules/arithmetic.h"
#include "reference/rules/array.h"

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
    const std::int64_t additions = terms_ + (rules.may_be_running_mean ? zeros_ : 0) - 1;
    const Magnitude<Real> reach = magnitudes_ + errors_;
    const Magnitude<Real> rounded =
        rules.roundings(additions, is_zero_mean()) * rules.roundoff * reach;
    const Magnitude<Real> lost = rules.allows_plain_sums() ? plain_.loss(rules.roundoff) : 0;
    return rules
        .result(sum_.value(), errors_ + rounded + lost, 0, 0,
                is_at_edge_ || reach > rules.rescaling_limit)
        .keeping_nan(keeps_nan_);
  }

 private:
  Sum<Real> sum_;
  PlainSum<Magnitude<Real>> plain_;
  Magnitude<Real> errors_ = 0;
  Magnitude<Real> magnitudes_ = 0;
  std::int64_t terms_ = 0;
  std::int64_t zeros_ = 0;
  bool is_at_edge_ = false;
  bool keeps_nan_ = false;
};

template <class Real>
using Row = RowOf<Bounded<Real>>;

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
  return {static_cast<Magnitude<Real>>(best), static_cast<Magnitude<Real>>(reach), is_at_edge};
}

}  // namespace kernelgate::reference
