// The error rules of the elementary functions.
#pragma once

#include "reference/graph/primitive.h"
#include "reference/rules/arithmetic.h"

namespace kernelgate::reference {

template <class Real>
struct Functions : Arithmetic<Real> {
  using Value = Bounded<Real>;
  using Number = Magnitude<Real>;

  /// `value` is the function's at `x`.
  Value function(const Function& function, const Value& x, const Real& value) const {
    const Curve curve = function.curve;
    if (x.is_kept_nan()) return x;
    const Number near = approximate(value);
    const bool grows = curve == Curve::exponential;
    // It has overflowed even the reference's own type.
    if (grows && x.is_finite() && std::isinf(near)) return {value, Value::kUnknown, true};
    // An exponential hides how far below zero its argument is, and exp(−∞) is just 0.
    const bool hides = grows || curve == Curve::sigmoid;
    const bool is_root = curve == Curve::root || curve == Curve::inverse_root;
    const bool is_at_edge =
        (x.passes_edge() && !(hides && x.is_masked())) || (is_root && this->lacks_room(x));
    const Number carried = spread(function, x.near(), x.error(), near);
    if (near == 0 && carried == 0 && this->absolute == 0 && (!x.is_finite() || x.near() == 0)) {
      return {value, 0, is_at_edge};
    }
    // Past this, the result is 0 or infinite in any type. A sigmoid damps its exponential's error.
    const Number argument = std::fmin(x.size(), Number{750});
    const Number damping = curve == Curve::sigmoid ? 1 - near : 1;
    return this->result(value, carried, this->relative + this->growth * argument * damping, least(),
                        is_at_edge);
  }

  /// It is monotonic in each argument, so its extremes are at the corners of their intervals.
  Value power(const Value& base, const Value& exponent) const {
    using std::pow;
    const Real value = pow(base.value, exponent.value);
    const Number near = approximate(value);
    Number carried = 0;
    for (const Number side : {-base.error(), base.error()}) {
      for (const Number other_side : {-exponent.error(), exponent.error()}) {
        const Number corner =
            base.near() >= 0 ? std::max(base.near() + side, Number{0}) : base.near() + side;
        carried = std::max(carried, distance(std::pow(corner, exponent.near() + other_side), near));
      }
    }
    const bool may_cross_zero = base.near() < 0 && base.error() >= base.size();
    const bool overflows = std::isinf(near) && base.is_finite() && base.size() > 0;
    const Number logarithm = near == 0 ? 0 : std::abs(std::log(std::abs(near)));
    return this
        ->result(value, may_cross_zero || overflows ? Value::kUnknown : carried,
                 this->relative + this->growth * logarithm, least(),
                 this->either_edge(base, exponent))
        .keeping_nan(base.is_kept_nan() || exponent.is_kept_nan());
  }

 private:
  Number least() const { return this->absolute + std::max(4 * this->underflow, this->flushed); }

  /// Infinite if just one of them is outside the function's domain.
  static Number distance(Number a, Number b) {
    if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
    return std::fmin(std::abs(a - b), Value::kUnknown);
  }

  /// The most that the function moves from `value` as its argument moves by `error` from `x`.
  static Number spread(const Function& function, Number x, Number error, Number value) {
    if (error == 0) return 0;
    if (function.curve == Curve::wave) {
      const Number slope = std::sqrt(std::fmax(1 - value * value, Number{0}));
      return std::min(error * (slope + error), Number{2});
    }
    // The others are monotonic. What goes under a root is a sum of squares, which stays positive.
    const bool is_clamped = function.curve == Curve::root && x >= 0;
    const Number low = function.value.in<Number>()(is_clamped ? x - std::min(x, error) : x - error);
    const Number high = function.value.in<Number>()(x + error);
    if (function.curve == Curve::poles && (error > 1 || low > high)) return Value::kUnknown;
    if (error == Value::kUnknown && !std::isfinite(value)) return error;
    return std::max(distance(low, value), distance(high, value));
  }
};

}  // namespace kernelgate::reference
