// The error rules of arithmetic, rounding, comparison and selection. Each takes the worst case
// over its operands' intervals, and adds the step's own error: the running error analysis of
// Higham, Accuracy and Stability of Numerical Algorithms, section 3.3, without dropping any term.
#pragma once

#include "reference/rules/bounded.h"

namespace kernelgate::reference {

template <class Real>
struct Arithmetic : ErrorModel<Magnitude<Real>> {
  using Value = Bounded<Real>;
  using Number = Magnitude<Real>;

  /// An input as it enters arithmetic. Near either end of the range, the order of a product's
  /// factors matters.
  Value entering(const Value& x, bool is_factor) const {
    if (!x.is_finite()) return x;
    const bool is_extreme =
        (x.size() < this->lowest && x.size() > 0) || x.size() * x.size() > this->rescaling_limit;
    return {x.value, x.error() + this->input * x.size(),
            x.is_at_edge() || (is_factor && is_extreme)};
  }

  /// `carried` comes from the operands, and the step itself adds relative·|result| + absolute.
  Value result(const Real& value, Number carried, Number share, Number least,
               bool is_at_edge) const {
    const Number size = magnitude_of(value);
    if (!std::isfinite(size)) return {value, carried < Value::kUnknown ? 0 : carried, true};
    const Number reach = size + carried;
    return flushable({value, carried + share * reach + least, is_at_edge || reach > this->highest});
  }

  /// A value that may be subnormal may be zero too.
  Value flushable(const Value& x) const {
    if (!(x.size() - x.error() < this->flushed)) return x;
    return {x.value, std::max(x.error(), x.size()), x.is_at_edge()};
  }

  Value constant(Extended value) const {
    const auto size = static_cast<Number>(std::abs(value));
    const bool is_held =
        !std::isfinite(size) ||
        (this->roundoff > 0x1p-53 ? size == float(size) : size == std::trunc(size));
    return {static_cast<Real>(value), is_held ? 0 : std::max(this->roundoff, this->input) * size};
  }

  Value add(const Value& a, const Value& b) const {
    const Real sum = a.value + b.value;
    // So a difference of two positions can be compared, and adding a mask of zeros costs nothing.
    const bool is_exact = a.is_exact_zero() || b.is_exact_zero() ||
                          (a.error() + b.error() == 0 && approximate(sum) == 0);
    const Value total =
        result(sum, a.error() + b.error(), is_exact ? 0 : this->roundoff, 0, either_edge(a, b));
    if (total.is_finite()) return total;
    // A kernel may select where the reference adds a mask.
    return total.keeping_nan((a.is_kept_nan() && !b.is_masked()) ||
                             (b.is_kept_nan() && !a.is_masked()));
  }

  Value subtract(const Value& a, const Value& b) const { return add(a, negated(b)); }

  Value multiply(const Value& a, const Value& b) const {
    const Real product = a.value * b.value;
    if (!a.is_finite() || !b.is_finite()) {
      return of_signs(product, a, b)
          .keeping_nan((a.is_kept_nan() && !b.may_be_zero()) ||
                       (b.is_kept_nan() && !a.may_be_zero()));
    }
    if (a.is_exact_zero() || b.is_exact_zero()) return {product, 0, either_edge(a, b)};
    const Number carried = a.error() * (b.size() + b.error()) + a.size() * b.error();
    return result(product, carried, this->roundoff, this->underflow,
                  either_edge(a, b) || lacks_room(a) || lacks_room(b));
  }

  Value divide(const Value& a, const Value& b) const {
    const Real quotient = a.value / b.value;
    if (!a.is_finite() || b.size() == 0 || std::isnan(b.near())) {
      // In a softmax, a numerator whose NaN may be dropped can be a masked element's zero.
      return of_signs(quotient, a, b)
          .keeping_nan(a.is_kept_nan() || (b.is_kept_nan() && a.size() > a.error()));
    }
    const Number least = b.size() - b.error();
    if (!(least > 0)) return {quotient, Value::kUnknown, either_edge(a, b)};
    if (a.is_exact_zero() || !b.is_finite()) return {quotient, 0, either_edge(a, b)};
    const Number carried = (a.error() + magnitude_of(quotient) * b.error()) / least;
    return result(quotient, carried, this->relative, this->underflow + this->flushed,
                  either_edge(a, b) || lacks_room(a) || lacks_room(b));
  }

  /// A kernel may start the accumulator of a product from `x`, which then shares in its roundings.
  Value addend(const Value& x, std::int64_t terms) const {
    if (!x.is_finite() || this->bound == Bound::strict) return x;
    const Number roundings = this->roundings(terms, terms >= kFewestRandomTerms);
    return {x.value, x.error() + roundings * this->roundoff * x.size(), x.is_at_edge()};
  }

  /// A rounding that a kernel may skip, so the value stays as it is.
  Value may_round(const Value& x, const Format<Number>& format) const {
    if (!x.is_finite() || this->roundoff == 0) return x;
    if (x.error() == 0 && format.round(x.near()) == x.near()) return x;
    return result(x.value, x.error(), this->roundoff, this->underflow / 2, x.is_at_edge());
  }

  /// `take` is a step function that never falls. Near a step, either side is accepted.
  template <class Take>
  static Value step(const Value& x, const Take& take) {
    const Number value = take(x.near());
    if (x.error() == 0)
      return {value, 0, x.is_at_edge() || (x.is_finite() && !std::isfinite(value))};
    const Number above = take(x.near() + x.error()) - value;
    const Number below = value - take(x.near() - x.error());
    if (std::isfinite(above + below)) return {value, std::max(above, below), x.is_at_edge()};
    return {value, x.error() < Value::kUnknown ? 0 : x.error(), true};
  }

  /// `holds` is what a comparison of `a` and `b` gives, and may be the other way if they are close.
  static Value compared(bool holds, const Value& a, const Value& b) {
    const Number reach = a.error() + b.error();
    const bool is_open =
        reach == Value::kUnknown || (reach > 0 && std::abs(a.near() - b.near()) <= reach);
    return {Number(holds ? 1 : 0), Number(is_open ? 1 : 0), either_edge(a, b)};
  }

  /// Whether a NaN takes the branch of `a < b` or of `!(a >= b)` is an accident of how a formula is
  /// written, unless the comparison is with an infinity and so is a test for NaN.
  static Value ordered(bool holds, const Value& a, const Value& b) {
    const Value result = compared(holds, a, b);
    const bool is_accident =
        std::isnan(a.size() + b.size()) && !std::isinf(a.near()) && !std::isinf(b.near());
    return {result.value, result.error(), result.is_at_edge() || is_accident};
  }

  /// A kernel that masks by multiplying keeps a NaN which the reference computes and then drops.
  Value where(const Value& condition, const Value& yes, const Value& no,
              bool drops_an_input) const {
    const Value result = select(condition, yes, no);
    const Value& dropped = condition.near() != 0 ? no : yes;
    const bool may_leak = this->may_leak_nan && result.is_finite() && std::isnan(dropped.near()) &&
                          (dropped.is_at_edge() || !drops_an_input);
    return {result.value, result.error(), result.is_at_edge() || may_leak};
  }

  static Value select(const Value& condition, const Value& yes, const Value& no) {
    if (yes.is_kept_nan() && no.is_kept_nan()) return yes;
    const Value& chosen = condition.near() != 0 ? yes : no;
    const Value& other = condition.near() != 0 ? no : yes;
    const bool is_at_edge = chosen.is_at_edge() || condition.is_at_edge();
    if (condition.error() == 0) return {chosen.value, chosen.error(), is_at_edge};
    const Number apart = chosen.near() == other.near() ? 0 : std::abs(chosen.near() - other.near());
    const Value far(chosen.value, apart + other.error());
    return {chosen.value, std::max(chosen.error(), far.error()), is_at_edge || other.passes_edge()};
  }

  /// NaN wins, as in PyTorch. The hardware's maximum drops it, so a kernel may too.
  static Value maximum(const Value& a, const Value& b) {
    const bool is_first = a.value >= b.value || std::isnan(a.near());
    const Value& high = is_first ? a : b;
    const Value& low = is_first ? b : a;
    const Number above = low.error() - std::fmax(high.near() - low.near(), Number{0});
    return {
        high.value, std::fmax(high.error(), above),
        high.is_at_edge() || std::isnan(high.near()) || (low.passes_edge() && !low.is_masked())};
  }

  /// The same for two operands. What a ReLU drops is no mask: where a step before it has overflowed
  /// or met an infinity, a kernel may have a NaN.
  static Value larger(const Value& a, const Value& b) {
    const Value result = maximum(a, b);
    const bool is_relu = a.is_exact_zero() || b.is_exact_zero();
    return {result.value, result.error(),
            result.is_at_edge() || (is_relu && (a.is_at_edge() || b.is_at_edge()))};
  }

  /// A shift that cancels. Any value serves, so the NaN of a maximum need not reach the others.
  static Value pivot(const Value& x) {
    return std::isnan(x.near()) ? Value(0) : Value(x.value, 0, x.is_at_edge());
  }

  static Value negated(const Value& x) { return {-x.value, x.error(), x.is_at_edge()}; }
  static Value unsigned_value(const Value& x) { return std::signbit(x.near()) ? negated(x) : x; }

  /// With `slack` more error. Where that is infinite, even a NaN need not be one.
  static Value widened(const Value& x, const Value& slack) {
    return {x.value, x.error() + slack.size(), x.is_at_edge() || !slack.is_finite()};
  }

  static bool either_edge(const Value& a, const Value& b) {
    return a.passes_edge() || b.passes_edge();
  }

  /// A kernel may move a constant factor across a product, a quotient or a root, and so overflow.
  bool lacks_room(const Value& x) const {
    return x.size() > this->rescaling_limit && x.is_finite();
  }

 private:
  /// A result that is not finite, and is known if the signs of its operands are.
  static Value of_signs(const Real& value, const Value& a, const Value& b) {
    const auto is_open = [](const Value& x) { return x.error() > 0 && !(x.error() < x.size()); };
    return {value, is_open(a) || is_open(b) ? Value::kUnknown : 0, true};
  }
};

}  // namespace kernelgate::reference
