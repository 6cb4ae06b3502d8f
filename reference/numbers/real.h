// Arithmetic that reads the same in each type `Real` of a reference: Precise, Extended or double.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "reference/numbers/precise.h"

namespace kernelgate::reference {

/// The built-in type for magnitudes, which need range but little precision.
template <class Real>
using Magnitude = std::conditional_t<std::is_same_v<Real, Precise>, Extended, Real>;

template <class Real>
Magnitude<Real> approximate(const Real& value) {
  if constexpr (std::is_same_v<Real, Precise>) {
    return to_extended(value);
  } else {
    return value;
  }
}

template <class Real>
Magnitude<Real> magnitude_of(const Real& value) {
  return std::abs(approximate(value));
}

template <class Real>
Real square(const Real& value) {
  return value * value;
}

template <std::floating_point Real>
Real square_root(Real value) {
  return std::sqrt(value);
}

/// A running sum. In a built-in type it carries its rounding errors, so its length costs nothing.
template <class Real>
class Sum {
 public:
  void add(const Real& term) {
    const Real total = total_ + term;
    if constexpr (std::floating_point<Real>) {
      const Real taken = total - total_;
      lost_ += (total_ - (total - taken)) + (term - taken);
    }
    total_ = total;
  }
  Real value() const { return std::isfinite(lost_) ? total_ + lost_ : total_; }

 private:
  Real total_ = 0;
  Magnitude<Real> lost_ = 0;
};

/// The sum of term(0) … term(count − 1).
template <class Term>
auto sum_of(std::int64_t count, Term term) {
  Sum<std::invoke_result_t<Term, std::int64_t>> sum;
  for (std::int64_t index = 0; index < count; ++index) {
    sum.add(term(index));
  }
  return sum.value();
}

}  // namespace kernelgate::reference
