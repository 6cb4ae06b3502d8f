// The words that references are written in. `Real` is Precise, Extended or double.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kernelgate/call.h"
#include "reference/expectations.h"
#include "reference/numbers/element_reader.h"
#include "reference/plain_sum.h"

namespace kernelgate::reference {

/// The built-in type for magnitudes, which need range but little precision.
template <class Real>
using Size = std::conditional_t<std::is_same_v<Real, Precise>, Extended, Real>;

template <class Real>
Size<Real> approximate(const Real& value) {
  if constexpr (std::is_same_v<Real, Precise>) {
    return to_extended(value);
  } else {
    return value;
  }
}

template <class Real>
Size<Real> magnitude_of(const Real& value) {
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

/// The elements of a host tensor, each read exactly.
template <class Real>
class Values {
 public:
  explicit Values(const Tensor& tensor) : reader_(tensor) {}
  /// An optional input, every element of which is `fallback` if it is absent.
  Values(std::span<const Tensor> optional, Size<Real> fallback) : fallback_(fallback) {
    if (!optional.empty()) reader_.emplace(optional.front());
  }

  std::int64_t size() const { return reader_ ? reader_->size() : 0; }
  Real operator[](std::int64_t index) const {
    return reader_ ? reader_->at<Size<Real>>(index) : fallback_;
  }

 private:
  std::optional<ElementReader> reader_;
  Size<Real> fallback_ = 0;
};

template <class Real>
Real scalar(const Call& call, std::string_view input) {
  return Values<Real>(call.input(input))[0];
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
  Size<Real> lost_ = 0;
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

template <class Real>
const Format<Size<Real>>& compute_format(const Call& call) {
  return format_of<Size<Real>>(compute_type(call.dtype()));
}

inline bool is_set(const Call& call, std::string_view input) {
  return call.has_input(input) && read(call.input(input), 0) != 0;
}

/// Expects a floating-point output to equal `input`, exactly.
inline void expect_copy(const Tensor& input, Expected& output) {
  for (std::int64_t index = 0; index < input.elements(); ++index) {
    output.add(read<double>(input, index), exact<double>());
  }
}

}  // namespace kernelgate::reference
