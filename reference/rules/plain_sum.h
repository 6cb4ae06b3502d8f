// What `standard` allows a sum in the compute type. docs/accuracy.md derives it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace kernelgate::reference {

/// Up to this many terms, a sum is allowed the worst case of any order.
inline constexpr std::int64_t kTermsInAnyOrder = 4096;

/// The roundings of Σ|term| in any order up to kTermsInAnyOrder terms, and in blocks beyond.
inline double sum_roundings(std::int64_t terms) {
  const auto count = static_cast<double>(terms);
  return std::min(count, kTermsInAnyOrder + count / kTermsInAnyOrder);
}

/// Adds terms as the plainest kernel does, to one running total. On a longer sum, that kernel is
/// allowed what it loses on these very terms, since its worst case would hide most faults.
template <class Number>
class PlainSum {
 public:
  void add(Number term) {
    in_f32_ += static_cast<float>(term);
    in_f64_ += static_cast<double>(term);
    exact_ += term;
    magnitudes_ += std::abs(term);
    ++terms_;
  }

  /// In a type that has this unit roundoff.
  Number loss(Number roundoff) const {
    const Number lost = std::abs((roundoff > 0x1p-40 ? in_f32_ : in_f64_) - exact_);
    return terms_ > kTermsInAnyOrder && std::isfinite(lost) ? lost : 0;
  }

  /// All that the sum is allowed, in roundings of Σ|term|.
  Number roundings(Number roundoff) const {
    const Number lost = loss(roundoff);
    return sum_roundings(terms_) + (lost > 0 ? lost / magnitudes_ / roundoff : 0);
  }

 private:
  float in_f32_ = 0;
  double in_f64_ = 0;
  Number exact_ = 0;
  Number magnitudes_ = 0;
  std::int64_t terms_ = 0;
};

/// PlainSum::roundings, for term(0) … term(count − 1).
template <class Number, class Term>
Number plain_roundings(std::int64_t count, Number roundoff, const Term& term) {
  if (count <= kTermsInAnyOrder) return sum_roundings(count);
  PlainSum<Number> sum;
  for (std::int64_t index = 0; index < count; ++index) {
    sum.add(term(index));
  }
  return sum.roundings(roundoff);
}

}  // namespace kernelgate::reference
