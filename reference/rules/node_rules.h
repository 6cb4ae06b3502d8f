// The error rules on whole arrays, from which the table of primitives makes each row's.
#pragma once

#include <atomic>

#include "reference/graph/evaluate.h"
#include "reference/numbers/elements.h"
#include "reference/rules/functions.h"
#include "reference/rules/indexing.h"
#include "reference/rules/moves.h"
#include "reference/rules/ordinary.h"
#include "reference/rules/product.h"

namespace kernelgate::reference {

/// What the rules find out, on any thread.
struct Observations {
  std::atomic<bool> has_zero_mean = false;
  std::atomic<bool> has_masked = false;
  /// Whether the last node's errors at Bound::typical may differ from those at Bound::standard.
  std::atomic<bool> typical_differs = false;

  void note_zero_mean() { has_zero_mean = typical_differs = true; }
};

/// The tensor of an `input` or a `table` node. Throws Error if it does not fit the node.
inline const Tensor& leaf_of(const Leaves& leaves, const Node& node, const Plan::Step& step) {
  const Tensor& source = leaves(node);
  if (source.dtype() != node.dtype || !std::ranges::equal(source.shape().extents(), step.extents))
    throw Error("the graph takes " + node.name + " with another type or shape");
  return source;
}

/// Computes a region of one node at one bound.
template <class Real>
class NodeRules : public Moves<Bounded<Real>> {
 public:
  using Value = Bounded<Real>;
  using Number = Magnitude<Real>;
  using Values = Array<Real>;
  using Rules = Functions<Real>;
  using Moves<Value>::step, Moves<Value>::of, Moves<Value>::extents, Moves<Value>::parameters,
      Moves<Value>::fill, Moves<Value>::fill_stretches;

  const Plan& plan;
  const Node& node;
  const Leaves& leaves;
  const Rules rules;
  /// The same region at an earlier bound, if there was one. Costly rules take its values.
  const Values* known;
  Observations& seen;

  // Sources.

  Values tensor() const {
    const ElementReader reader(leaf_of(leaves, node, step));
    if constexpr (std::is_same_v<Real, double>) {
      const auto read = [&](std::span<Value> out, std::int64_t first, std::int64_t stride) {
        reader.for_each_block(first, stride, std::ssize(out), [&](std::int64_t done, auto block) {
          for_each_lane(std::ssize(block),
                        [block, to = &out[done], quick = OrdinaryArithmetic{{rules}}](auto at) {
                          to[at].set_ordinary(block[at], quick.flushable(std::abs(block[at]), 0));
                        });
        });
      };
      if (step.is_input) return fill_stretches(read);
    }
    return fill([&](std::int64_t index) {
      const Value element(reader.at<Number>(index));
      return step.is_input ? rules.flushable(element) : held_integer(element);
    });
  }

  // Element by element.

  template <class Rule>
  Values unary(const Rule& rule) const {
    return map(extents(), rule, of[0]);
  }
  template <class Rule>
  Values binary(const Rule& rule) const {
    return map(extents(), rule, of[0], of[1]);
  }

  Values stepped(const std::function<Number(Number)>& take) const {
    return unary([&take](const Value& x) { return Rules::step(x, take); });
  }

  Values converted() const {
    if (!is_float(node.dtype)) return integers();
    const Format<Number>& format = format_of<Number>(node.dtype);
    if (size_of(node.dtype) == 1) return stepped([&format](Number x) { return format.round(x); });
    if (rules.roundoff == 0) return of[0];
    const auto rule = [&](const Value& x) { return rules.may_round(x, format); };
    if constexpr (std::is_same_v<Real, double>) {
      const auto quick_rule = [quick = OrdinaryArithmetic{{rules}}, format](Ordinary x) {
        return quick.may_round(x, format);
      };
      return map_mostly_ordinary(extents(), quick_rule, rule, of[0]);
    }
    return unary(rule);
  }

  Values addend() const {
    seen.typical_differs = true;
    return unary([this](const Value& x) { return rules.addend(x, parameters()[0]); });
  }

  Values function() const {
    const Function& function = node.primitive->function;
    const auto exact = [at = function.value.template in<Real>()](const Value& x) {
      return Value(at(x.value));
    };
    // The copy keeps the operand from being overwritten.
    const Values values = known != nullptr ? *known : map(extents(), exact, Values(of[0]));
    const bool may_mask = function.uses_exp && function.curve == Curve::exponential;
    const auto rule = [&, is_entering = is_input(0)](const Value& x, const Value& result) {
      if (may_mask && x.near() == -Value::kUnknown)
        seen.has_masked.store(true, std::memory_order_relaxed);
      return rules.function(function, is_entering ? rules.entering(x, false) : x, result.value);
    };
    return map(extents(), rule, of[0], values);
  }

  /// `apply` takes any Arithmetic, and two of its values.
  template <class Apply>
  Values arithmetic(const Apply& apply, bool are_factors, ExactnessTest is_exact = nullptr) const {
    const auto rule = [&, is_integer = !is_float(node.dtype), first = is_input(0),
                       second = is_input(1)](const Value& a, const Value& b) {
      const Value result = apply(rules, first ? rules.entering(a, are_factors) : a,
                                 second ? rules.entering(b, are_factors) : b);
      if (is_integer) return held_integer(result, are_factors && is_power_of_two(b.near()));
      if (step.is_before_jump && are_short(a, b, result) &&
          (is_exact == nullptr || is_exact(a.near(), b.near(), result.near()))) {
        return Value(result.near(), 0, result.is_at_edge());
      }
      return result;
    };
    if constexpr (std::is_same_v<Real, double> &&
                  std::invocable<Apply, OrdinaryArithmetic, Ordinary, Ordinary>) {
      const auto quick_rule = [apply, quick = OrdinaryArithmetic{{rules}},
                               first = rules_on_entry(0, are_factors),
                               second = rules_on_entry(1, are_factors)](Ordinary a, Ordinary b) {
        return apply(quick, first.entering(a), second.entering(b));
      };
      if (is_float(node.dtype) && !step.is_before_jump)
        return map_mostly_ordinary(extents(), quick_rule, rule, of[0], of[1]);
    }
    return binary(rule);
  }

  /// Gives 1 where the first operand is less if `if_less`, and where they are equal if `if_equal`.
  Values comparison(bool if_less, bool if_equal) const {
    // x == x is the test for NaN, which no error can change.
    const bool is_with_itself = node.operands[0] == node.operands[1];
    return binary([=](const Value& a, const Value& b) {
      const std::partial_ordering order = a.value <=> b.value;
      const bool holds = (if_equal && std::is_eq(order)) || (if_less && std::is_lt(order));
      if (is_with_itself)
        return Value(Number(holds ? 1 : 0), a.error() == Value::kUnknown ? 1 : 0, a.passes_edge());
      return if_less ? Rules::ordered(holds, a, b) : Rules::compared(holds, a, b);
    });
  }

  Values where() const {
    const std::array are_inputs{is_input(1), is_input(2)};
    const auto rule = [&](const Value& condition, const Value& yes, const Value& no) {
      return rules.where(condition, yes, no, are_inputs[condition.near() != 0 ? 1 : 0]);
    };
    return map(extents(), rule, of[0], of[1], of[2]);
  }

  // Along the last axis. A scan gives the result so far at each element.

  Values sum() const {
    return by_rows([&, is_entering = is_input(0), scans = is_scan()](Row<Real> row, Value* out) {
      Summation<Real> total;
      for (std::int64_t index = 0; index < row.length; ++index) {
        total.add(is_entering ? rules.entering(row[index], false) : row[index]);
        if (scans) out[index] = total.total(rules);
      }
      if (!scans) *out = total.total(rules);
      if (total.is_zero_mean()) seen.note_zero_mean();
      // A part of the row may have a mean of zero where the whole has not.
      if (scans) seen.typical_differs = true;
    });
  }

  Values product() const {
    return fold(Value(1), [&, is_entering = is_input(0)](const Value& so_far, const Value& factor) {
      // In another order, a partial product could underflow where this one does not.
      return rules.multiply(rules.entering(so_far, true),
                            is_entering ? rules.entering(factor, true) : factor);
    });
  }

  Values max() const { return fold(Value(-Value::kUnknown), Rules::maximum); }

  Values argmax() const {
    return by_rows([](Row<Real> row, Value* out) { *out = position_of_largest(row); });
  }

  Values scatter_add() const {
    seen.typical_differs = true;
    return scatter_added(of[0], of[1], of[2], rules);
  }

  Values matrix_product() const {
    const Values result = Values::make(extents());
    const std::int64_t weight = extents()[extents().size() - 2] * extents().back();
    const auto multiply = [&](const Stretch& batch) {
      for (std::int64_t matrix = 0; matrix < batch.count; ++matrix) {
        const std::int64_t first = batch.at(2, matrix);
        if (multiply_matrices<Real>({of[0], is_input(0), batch.at(0, matrix), rules},
                                    {of[1], is_input(1), batch.at(1, matrix), rules}, rules,
                                    known != nullptr ? &(*known)[first] : nullptr,
                                    &result[first])) {
          seen.note_zero_mean();
        }
      }
    };
    // Where there are too few matrices to share out, each product is shared out.
    for_each_stretch({of[0].layout.outer(2), of[1].layout.outer(2), result.layout.outer(2)}, weight,
                     multiply);
    return result;
  }

 private:
  bool is_input(std::size_t operand) const { return plan.steps[node.operands[operand]].is_input; }
  bool is_scan() const { return extents().size() == of[0].layout.extents.size(); }

  /// Rules under which `entering` does to an operand what this node's do, if anything.
  OrdinaryArithmetic rules_on_entry(std::size_t operand, bool is_factor) const {
    if (!is_input(operand)) return {};
    if (is_factor) return {{rules}};
    return {{.input = rules.input}};
  }

  /// Past some size, `Number` no longer holds every integer. A shift loses no bit, however far.
  static Value held_integer(const Value& x, bool is_shifted = false) {
    constexpr Number kLargestInteger = 2 / std::numeric_limits<Number>::epsilon();
    return x.size() >= kLargestInteger && !is_shifted ? Value(x.value, Value::kUnknown) : x;
  }

  /// As C++ converts: a float is truncated, and an integer wraps.
  Values integers() const {
    const bool wraps = !is_float(plan.graph->nodes[node.operands[0]].dtype);
    const Number count = std::ldexp(Number{1}, 8 * static_cast<int>(size_of(node.dtype)));
    const Number lowest =
        detail::row_of(node.dtype).kind == detail::TypeKind::signed_integer ? -count / 2 : 0;
    const auto to_integer = [=](Number value) {
      const Number whole = std::trunc(value);
      if (whole >= lowest && whole < lowest + count) return whole;
      if (!wraps) return std::numeric_limits<Number>::quiet_NaN();
      return whole - count * std::floor((whole - lowest) / count);
    };
    return unary([&](const Value& x) {
      const Value whole = Rules::step(x, to_integer);
      const auto moved = [&](Number by) {
        return to_integer(x.near() + by) - std::trunc(x.near() + by);
      };
      // Out of range, or next to it, each kind of hardware does something else.
      const bool is_open = !whole.is_finite() || whole.is_at_edge() != x.is_at_edge() ||
                           (wraps && x.error() > 0 && moved(-x.error()) != moved(x.error()));
      return is_open ? Value(whole.is_finite() ? whole.value : Real(0), Value::kUnknown) : whole;
    });
  }

  /// Calls reduce(row, its first result) for each row.
  Values by_rows(const std::function<void(Row<Real>, Value*)>& reduce) const {
    const Values result = Values::make(extents());
    const Layout starts = is_scan() ? result.layout.outer(1) : result.layout;
    for_each_stretch({of[0].layout.outer(1), starts}, of[0].length(), [&](const Stretch& rows) {
      for (std::int64_t row = 0; row < rows.count; ++row) {
        reduce(row_of(of[0], rows.at(0, row)), &result[rows.at(1, row)]);
      }
    });
    return is_float(node.dtype)
               ? result
               : map(extents(), [](const Value& x) { return held_integer(x); }, result);
  }

  template <class Combine>
  Values fold(const Value& start, const Combine& combine) const {
    return by_rows([&, scans = is_scan()](Row<Real> row, Value* out) {
      Value so_far = start;
      for (std::int64_t index = 0; index < row.length; ++index) {
        so_far = combine(so_far, row[index]);
        if (scans) out[index] = so_far;
      }
      if (!scans) *out = so_far;
    });
  }
};

}  // namespace kernelgate::reference
