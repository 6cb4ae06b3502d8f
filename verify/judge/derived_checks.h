#pragma once

#include "reports/model/results.h"
#include "verify/judge/limit.h"

namespace kernelgate::verify {

/// What is asked of an output as a whole, where its limits come from a graph: that they say
/// something, and that the errors of long sums are no larger than random ones would be.
class DerivedChecks {
 public:
  /// `is_told` says whether the sampled limit tells the element from zero.
  template <class Number>
  void add(const Expectation<Number>& expectation, Number error, const Limit<Number>& limit,
           bool is_told) {
    const Number expected = expectation.value;
    ++elements_;
    has_nonzero_ = has_nonzero_ || expected != 0;
    const Number allowed = limit.at_level(expectation).error;
    if (!std::isfinite(expected)) {
      // A NaN that is sure to come says as little of the other elements as a zero does.
      if (std::isinf(allowed)) count_telling(false);
      return;
    }
    const Number size = std::abs(expected);
    // Far below its own limit, a value is the reference's rounding of a true zero.
    constexpr Number kResolution = 0x1p-20;
    const bool is_zero = allowed < size
                             ? false
                             : limit.rounded(expected) == 0 ||
                                   (size < allowed * kResolution && std::isfinite(allowed));
    if (!is_zero) count_telling(allowed < size);
    if (is_told && !(allowed < size)) sampled_margin_ += is_zero ? 1 : 2;
    const Number typical = expectation.typical;
    if (typical < expectation.standard.error && std::isfinite(error) &&
        std::isfinite(expectation.standard.error)) {
      const auto share =
          static_cast<double>(error / (typical + limit.last_rounding(expected, typical)));
      squares_ += share * share;
      ++sums_;
    }
  }

  /// Adds elements that are larger than their limits, and come from no long sum.
  void add_telling(std::int64_t count) {
    elements_ += count;
    telling_ += count;
    has_nonzero_ = has_nonzero_ || count > 0;
  }

  /// Whether the limit exceeds the value for most elements, so that even zeros would pass there.
  /// The sampled limit counts only if it `is_sensitive` to the output as a whole.
  bool is_vacuous(bool is_sensitive) const {
    return vacuous_ > telling_ + (is_sensitive ? sampled_margin_ : 0);
  }

  /// `label` names the output.
  void conclude(const std::string& label, reports::Judgement& judgement) const;

 private:
  void count_telling(bool is_telling) { ++(is_telling ? telling_ : vacuous_); }

  std::int64_t elements_ = 0;
  bool has_nonzero_ = false;
  /// Of the elements that are not zero, those whose limit is below their size, and the others.
  std::int64_t telling_ = 0;
  std::int64_t vacuous_ = 0;
  /// What the sampled limit adds to the lead of the first over the second.
  std::int64_t sampled_margin_ = 0;
  /// Those that come from long sums, and the squares of their errors over the typical ones.
  std::int64_t sums_ = 0;
  double squares_ = 0;
};

}  // namespace kernelgate::verify
