// The error rules of the elementary functions.
#pragma once

#include "reference/graph/arithmetic.h"

namespace kernelgate::reference {

/// For the primitives from `exp` to `atan`. `Real` is any of the three.
template <class Real>
Real function_value(Primitive primitive, const Real& x) {
  // Precise's own are found by their argument.
  using std::acos, std::asin, std::atan, std::cos, std::erf, std::erfc, std::exp, std::expm1,
      std::log, std::log1p, std::sin, std::tan, std::tanh;
  // clang-format off
  switch (primitive) {
    case Primitive::exp: return exp(x);
    case Primitive::expm1: return expm1(x);
    case Primitive::log: return log(x);
    case Primitive::log1p: return log1p(x);
    case Primitive::sqrt: return square_root(x);
    case Primitive::rsqrt: return Real(1) / square_root(x);
    case Primitive::tanh: return tanh(x);
    case Primitive::sigmoid: return Real(1) / (Real(1) + exp(-x));
    case Primitive::erf: return erf(x);
    case Primitive::erfc: return erfc(x);
    case Primitive::sin: return sin(x);
    case Primitive::cos: return cos(x);
    case Primitive::tan: return tan(x);
    case Primitive::asin: return asin(x);
    case Primitive::acos: return acos(x);
    default: return atan(x);
  }
  // clang-format on
}

template <class Real>
struct Functions : Arithmetic<Real> {
  using Value = Bounded<Real>;
  using Number = Size<Real>;
  using Arithmetic<Real>::Arithmetic;

  Value function(Primitive primitive, const Value& x) const {
    const Real value = function_value(primitive, x.value);
    if (x.is_kept_nan()) return x;
    const Number near = approximate(value);
    const bool grows = primitive == Primitive::exp || primitive == Primitive::expm1;
    // It has overflowed even the reference's own type.
    if (grows && x.is_finite() && std::isinf(near)) return {value, Value::kUnknown, true};
    // An exponential hides how far below zero its argument is, and exp(−∞) is just 0.
    const bool hides = grows || primitive == Primitive::sigmoid;
    const bool is_root = primitive == Primitive::sqrt || primitive == Primitive::rsqrt;
    const bool is_at_edge =
        (x.passes_edge() && !(hides && x.is_masked())) || (is_root && this->lacks_room(x));
    const Number carried = spread(primitive, x.near(), x.error(), near);
    if (near == 0 && carried == 0 && this->absolute == 0 && (!x.is_finite() || x.near() == 0)) {
      return {value, 0, is_at_edge};
    }
    // Past this, the result is 0 or infinite in any type. A sigmoid damps its exponential's error.
    const Number argument = std::fmin(x.size(), Number{750});
    const Number damping = primitive == Primitive::sigmoid ? 1 - near : 1;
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
  static Number spread(Primitive primitive, Number x, Number error, Number value) {
    if (error == 0) return 0;
    if (primitive == Primitive::sin || primitive == Primitive::cos) {
      const Number slope = std::sqrt(std::fmax(1 - value * value, Number{0}));
      return std::min(error * (slope + error), Number{2});
    }
    // The others are monotonic. What goes under a root is a sum of squares, which stays positive.
    const bool is_clamped = primitive == Primitive::sqrt && x >= 0;
    const Number low = function_value(primitive, is_clamped ? x - std::min(x, error) : x - error);
    const Number high = function_value(primitive, x + error);
    if (primitive == Primitive::tan && (error > 1 || low > high)) return Value::kUnknown;
    if (error == Value::kUnknown && !std::isfinite(value)) return error;
    return std::max(distance(low, value), distance(high, value));
  }
};

}  // namespace kernelgate::reference
