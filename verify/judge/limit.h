// The error limit for one element. docs/accuracy.md states and derives it.
#pragma once

#include <cstdint>
#include <string_view>

#include "reference/reference.h"

namespace kernelgate::verify {

using reference::Expectation;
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
  /// The part of the limit that is for the last rounding.
  Number rounding = 0;

  bool passes() const { return error <= limit; }
};

/// The limit for one output tensor at one level, worked out in the reference's own `Number`.
template <class Number>
class Limit {
 public:
  Limit(DType output, Level level)
      : format_(is_float(output) ? &reference::format_of<Number>(output) : nullptr),
        level_(level) {}

  Level level() const { return level_; }
  const auto& at_level(const Expectation<Number>& expected) const {
    return level_ == Level::strict ? expected.strict : expected.standard;
  }

  /// Whether it only advises against `got`, should that miss.
  bool only_advises(Number got, const Expectation<Number>& expected) const {
    return is_advisory(at_level(expected).rule) ||
           (level_ == Level::standard && expected.may_spread && !std::isfinite(got));
  }

  Deviation<Number> measure(Number got, const Expectation<Number>& expected) const {
    if (level_ == Level::standard && expected.convention && same(got, *expected.convention)) {
      return kRight;
    }
    switch (at_level(expected).rule) {
      case Rule::unspecified:
        return kRight;
      case Rule::not_finite:
      case Rule::advisory_not_finite:
        return std::isfinite(got) ? kWrong : kRight;
      case Rule::unknown:
        return std::isfinite(got) || !std::isfinite(expected.value) ? kRight : kWrong;
      case Rule::exact:
        return exactly(got, expected.value);
      default:
        return within_limit(got, expected);
    }
  }

  /// What the last rounding may add to a finite value that is off by `error`.
  Number last_rounding(Number value, Number error) const {
    return is_rounded() ? format_->spacing(std::abs(value) + error) / 2 : 0;
  }
  /// The relative error that is sure to take an element outside its limit, in either direction.
  double sensitivity(Number value, const Deviation<Number>& deviation) const {
    const Number to_change = format_ != nullptr ? format_->spacing(value) / 2 : 1;
    return static_cast<double>((std::max(deviation.limit, to_change) + deviation.error) /
                               std::abs(value));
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

  Deviation<Number> within_limit(Number got, const Expectation<Number>& expected) const {
    const Number value = expected.value;
    const Number allowed = at_level(expected).error;
    if (!std::isfinite(value) || std::isnan(got)) return same(got, value) ? kRight : kWrong;
    if (std::isinf(got))
      return rounded(value + std::copysign(allowed, got)) == got ? kRight : kWrong;
    const Number ulp = format_ != nullptr ? format_->spacing(value) : 1;
    // A limit in units of K takes its half ULP at the value itself.
    const Number rounding = expected.per_k > 0 ? ulp / 2 : last_rounding(value, allowed);
    return {std::abs(got - value), allowed + rounding, ulp, rounding};
  }

  /// Null for an integer output.
  const reference::Format<Number>* format_;
  Level level_;
};

}  // namespace kernelgate::verify
