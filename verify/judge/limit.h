// The error limit for one element. docs/accuracy.md states and derives it.
#pragma once

#include <cstdint>
#include <string_view>

#include "reference/reference.h"

namespace kernelgate::verify {

using reference::Allowance;
using reference::Extended;
using reference::Rule;

enum class Level : std::uint8_t { strict, standard };

constexpr std::string_view name_of(Level level) {
  return level == Level::strict ? "strict" : "standard";
}

template <class Number>
struct Deviation {
  /// |y − r| and its limit. A wrong NaN or infinity is infinitely far off.
  Number error = 0;
  Number limit = 0;
  Number ulp = 1;
  /// What one unit of K adds to the limit, or 0 where K plays no part.
  Number per_k = 0;
  /// The part of the limit that is for the last rounding.
  Number rounding = 0;

  bool passes() const { return error <= limit; }
};

/// The limit for one output tensor at one level, worked out in the reference's own `Number`.
template <class Number>
class Limit {
 public:
  Limit(const reference::OutputLimit& limit, DType output, DType storage, Level level)
      : format_(is_float(output) ? &reference::format_of<Number>(output) : nullptr),
        level_(level),
        k_(limit.k),
        roundoff_(reference::format_of<Number>(compute_type(storage)).unit_roundoff),
        smallest_(reference::format_of<Number>(compute_type(storage)).smallest_subnormal()) {
    if (format_ != nullptr && output != compute_type(output)) {
      storage_roundoff_ = limit.storage_roundings * format_->unit_roundoff;
      storage_smallest_ = limit.storage_roundings * format_->smallest_subnormal() / 2;
    }
  }

  Rule rule(const Allowance<Number>& allowance) const {
    return level_ == Level::strict ? allowance.strict : allowance.standard;
  }

  /// Whether it only advises against `got`, should that miss.
  bool only_advises(Number got, const Allowance<Number>& allowance) const {
    return is_advisory(rule(allowance)) ||
           (level_ == Level::standard && allowance.may_spread && !std::isfinite(got));
  }

  Deviation<Number> measure(Number got, Number expected, const Allowance<Number>& allowance) const {
    if (level_ == Level::standard && allowance.convention && same(got, *allowance.convention)) {
      return kRight;
    }
    switch (rule(allowance)) {
      case Rule::unspecified:
        return kRight;
      case Rule::not_finite:
      case Rule::advisory_not_finite:
        return std::isfinite(got) ? kWrong : kRight;
      case Rule::unknown:
        return std::isfinite(got) || !std::isfinite(expected) ? kRight : kWrong;
      case Rule::exact:
        return exactly(got, expected);
      default:
        return within_limit(got, expected, allowance);
    }
  }

  /// The limit around a finite value that may be off by `error` before its last rounding.
  Number derived_limit(Number expected, Number error) const {
    return error + (is_rounded() ? format_->spacing(std::abs(expected) + error) / 2 : 0);
  }
  Number own_error(const reference::DerivedErrors<Number>& errors) const {
    return level_ == Level::strict ? errors.strict : errors.standard;
  }
  /// What the output's type makes of a value.
  Number rounded(Number value) const { return format_ != nullptr ? format_->round(value) : value; }

 private:
  static constexpr Deviation<Number> kRight{};
  static constexpr Deviation<Number> kWrong{.error = std::numeric_limits<Number>::infinity()};

  /// A graph itself makes the step to an integer or to fp8, and its errors include that.
  bool is_rounded() const { return format_ != nullptr && format_->unit_roundoff < 0x1p-5; }

  static bool same(Number a, Number b) { return a == b || (std::isnan(a) && std::isnan(b)); }

  Deviation<Number> exactly(Number got, Number expected) const {
    if (same(got, expected)) return kRight;
    if (format_ != nullptr && got == format_->round(expected)) return kRight;
    if (!std::isfinite(got) || !std::isfinite(expected)) return kWrong;
    return {.error = std::abs(got - expected),
            .ulp = format_ != nullptr ? format_->spacing(expected) : 1};
  }

  Deviation<Number> within_limit(Number got, Number expected,
                                 const Allowance<Number>& allowance) const {
    if (!std::isfinite(expected) || std::isnan(got)) return same(got, expected) ? kRight : kWrong;
    if (allowance.derived) return within_derived(got, expected, own_error(*allowance.derived));
    // Infinite inputs can leave a finite result with no finite m. It must not mean "no limit".
    const Number magnitude =
        std::isfinite(allowance.magnitude) ? allowance.magnitude : std::abs(expected);
    const Number per_k = roundoff_ * magnitude + smallest_;
    Number margin = k_ * per_k;
    if (level_ == Level::standard) {
      margin += storage_roundoff_ * magnitude + storage_smallest_;
      if (std::isfinite(allowance.slack)) margin += roundoff_ * allowance.slack;
    }
    if (std::isinf(got)) {
      return format_->round(expected + std::copysign(margin, got)) == got ? kRight : kWrong;
    }
    const Number ulp = format_->spacing(expected);
    return {std::abs(got - expected), ulp / 2 + margin, ulp, per_k, ulp / 2};
  }

  Deviation<Number> within_derived(Number got, Number expected, Number error) const {
    if (std::isinf(got))
      return rounded(expected + std::copysign(error, got)) == got ? kRight : kWrong;
    const Number limit = derived_limit(expected, error);
    return {.error = std::abs(got - expected),
            .limit = limit,
            .ulp = format_ != nullptr ? format_->spacing(expected) : 1,
            .rounding = limit - error};
  }

  /// Null for an integer output.
  const reference::Format<Number>* format_;
  Level level_;
  Number k_;
  Number roundoff_;
  Number smallest_;
  /// The relative and the absolute error of the roundings to T that `standard` allows.
  Number storage_roundoff_ = 0;
  Number storage_smallest_ = 0;
};

}  // namespace kernelgate::verify
