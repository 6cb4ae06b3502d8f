#include "reference/graph/evaluate.h"

#include "reference/graph/functions.h"
#include "reference/graph/indexing.h"
#include "reference/graph/product.h"

namespace kernelgate::reference {
namespace {

/// As C++ converts: a float is truncated, and an integer wraps.
template <class Number>
Number to_integer(Number value, DType dtype, bool wraps) {
  const Number count = std::ldexp(Number{1}, 8 * static_cast<int>(size_of(dtype)));
  const Number lowest =
      detail::row_of(dtype).kind == detail::TypeKind::signed_integer ? -count / 2 : 0;
  const Number whole = std::trunc(value);
  if (whole >= lowest && whole < lowest + count) return whole;
  if (!wraps) return std::numeric_limits<Number>::quiet_NaN();
  return whole - count * std::floor((whole - lowest) / count);
}

/// What the nodes of an Evaluation find out, on any thread.
struct Observations {
  std::atomic<bool> has_zero_mean = false;
  std::atomic<bool> has_masked = false;
};

/// One node's value, from those of its operands.
template <class Real>
class NodeEvaluator {
 public:
  using Value = Bounded<Real>;
  using Number = Size<Real>;
  using Values = Array<Real>;

  NodeEvaluator(const Plan& plan, std::size_t index, const ErrorModel& model, bool is_before_step,
                std::vector<Values> operands, Observations& seen)
      : graph_(*plan.graph),
        node_(graph_.nodes[index]),
        step_(plan.steps[index]),
        rules_(model),
        is_before_step_(is_before_step),
        of_(std::move(operands)),
        seen_(seen) {}

  Values evaluate(const Leaves& leaves) {
    const Primitive primitive = node_.primitive;
    if (primitive <= Primitive::table) return load(leaves(node_));
    if (primitive == Primitive::constant)
      return fill([&](auto) { return rules_.constant(step_.constant); });
    if (primitive == Primitive::iota)
      return fill([](auto at) { return Value(static_cast<Number>(at)); });
    if (primitive <= Primitive::pivot) return converted();
    if (primitive <= Primitive::atan) {
      return unary([this, is_input = of_[0].is_input](const Value& x) {
        if (node_.primitive == Primitive::exp && x.near() == -Value::kUnknown)
          seen_.has_masked.store(true, std::memory_order_relaxed);
        return rules_.function(node_.primitive, is_input ? rules_.entering(x, false) : x);
      });
    }
    if (primitive <= Primitive::power) return arithmetic();
    if (primitive <= Primitive::where) return selected();
    if (primitive <= Primitive::running_max) {
      const Values reduced =
          Reduction<Real>(primitive, rules_, seen_.has_zero_mean).of(of_[0], step_.extents);
      return is_float(node_.dtype) ? reduced : map(step_.extents, held_integer, reduced);
    }
    return rearranged();
  }

 private:
  /// Past this, `Number` no longer holds every integer.
  static constexpr Number kLargestInteger = 2 / std::numeric_limits<Number>::epsilon();

  static Value held_integer(const Value& x) {
    return x.size() >= kLargestInteger ? Value(x.value, Value::kUnknown) : x;
  }

  template <class At>
  Values fill(const At& at) const {
    const Values result = Values::make(step_.extents);
    for_each_stretch({result.layout}, 1, [&](const Stretch& stretch) {
      for (std::int64_t index = 0; index < stretch.count; ++index) {
        result[stretch.at(0, index)] = at(stretch.at(0, index));
      }
    });
    return result;
  }

  Values load(const Tensor& tensor) const {
    if (tensor.dtype() != node_.dtype ||
        !std::ranges::equal(tensor.shape().extents(), step_.extents)) {
      throw Error("the graph takes " + node_.name + " with another type or shape");
    }
    const ElementReader reader(tensor);
    const bool is_integer = !is_float(node_.dtype);
    Values result = fill([&](std::int64_t index) {
      const auto element = reader.at<Number>(index);
      return is_integer ? held_integer(Value(element)) : rules_.flushable(Value(element));
    });
    result.is_input = !is_integer;
    return result;
  }

  template <class Rule>
  Values unary(const Rule& rule) const {
    return map(step_.extents, rule, of_[0]);
  }
  template <class Rule>
  Values binary(const Rule& rule) const {
    return map(step_.extents, rule, of_[0], of_[1]);
  }
  /// A result whose elements are its operands', or nearly.
  Values as_copy(Values result) const {
    result.is_input = std::ranges::any_of(of_, &Values::is_input);
    return result;
  }

  Values converted() const {
    switch (node_.primitive) {
      case Primitive::negate:
        return as_copy(unary(Arithmetic<Real>::negated));
      case Primitive::abs:
        return as_copy(unary([](const Value& x) {
          return std::signbit(x.near()) ? Arithmetic<Real>::negated(x) : x;
        }));
      case Primitive::addend:
        return as_copy(
            unary([this](const Value& x) { return rules_.addend(x, step_.parameters[0]); }));
      case Primitive::pivot:
        return unary(Arithmetic<Real>::pivot);
      case Primitive::floor:
        return stepped([](Number x) { return std::floor(x); });
      case Primitive::nearest:
        return stepped([](Number x) { return std::nearbyint(x); });
      default:
        return is_float(node_.dtype) ? rounded() : integers();
    }
  }

  Values stepped(const std::function<Number(Number)>& take) const {
    return unary([&take](const Value& x) { return Arithmetic<Real>::step(x, take); });
  }

  Values rounded() const {
    const Format<Number>& format = format_of<Number>(node_.dtype);
    if (size_of(node_.dtype) == 1) return stepped([&format](Number x) { return format.round(x); });
    if (rules_.roundoff == 0) return of_[0];
    return as_copy(unary([&](const Value& x) { return rules_.may_round(x, format); }));
  }

  Values integers() const {
    const bool wraps = !is_float(graph_.nodes[node_.operands[0]].dtype);
    return unary([&](const Value& x) {
      const Value whole = Arithmetic<Real>::step(
          x, [&](Number one) { return to_integer(one, node_.dtype, wraps); });
      // Out of range, or next to it, each kind of hardware does something else.
      const bool is_open = !whole.is_finite() || whole.is_at_edge() != x.is_at_edge() ||
                           (wraps && x.error() > 0 && whole.near() != x.near());
      return is_open ? Value(whole.is_finite() ? whole.value : Real(0), Value::kUnknown) : whole;
    });
  }

  template <class Rule>
  Values with_inputs_entering(bool are_factors, const Rule& rule) const {
    const bool is_integer = !is_float(node_.dtype);
    return binary(
        [&, first = of_[0].is_input, second = of_[1].is_input](const Value& a, const Value& b) {
          const Value result = rule(first ? rules_.entering(a, are_factors) : a,
                                    second ? rules_.entering(b, are_factors) : b);
          if (is_integer) return held_integer(result);
          if (is_before_step_ && is_exact_arithmetic(node_.primitive, a, b, result))
            return Value(result.near(), 0, result.is_at_edge());
          return result;
        });
  }

  Values arithmetic() const {
    using V = const Value&;
    switch (node_.primitive) {
      case Primitive::add:
        return with_inputs_entering(false, [this](V a, V b) { return rules_.add(a, b); });
      case Primitive::subtract:
        return with_inputs_entering(false,
                                    [this](V a, V b) { return rules_.add(a, rules_.negated(b)); });
      case Primitive::multiply:
        return with_inputs_entering(true, [this](V a, V b) { return rules_.multiply(a, b); });
      case Primitive::divide:
        return with_inputs_entering(true, [this](V a, V b) { return rules_.divide(a, b); });
      default:
        return with_inputs_entering(false, [this](V a, V b) { return rules_.power(a, b); });
    }
  }

  static Value common_bits(const Value& a, const Value& b) {
    if (a.error() + b.error() > 0 || !(a.size() < 0x1p63 && b.size() < 0x1p63))
      return {Real(0), Value::kUnknown};
    const auto bits = static_cast<std::int64_t>(a.near()) & static_cast<std::int64_t>(b.near());
    return {static_cast<Number>(bits), 0, Arithmetic<Real>::either_edge(a, b)};
  }

  Values selected() const {
    using V = const Value&;
    switch (node_.primitive) {
      case Primitive::maximum:
        return as_copy(binary(Arithmetic<Real>::maximum));
      case Primitive::where:
        return as_copy(map(
            step_.extents,
            [this](V condition, V yes, V no) {
              return rules_.where(condition, yes, no, of_[condition.near() != 0 ? 2 : 1].is_input);
            },
            of_[0], of_[1], of_[2]));
      case Primitive::bit_and:
        return binary(common_bits);
      default:
        break;
    }
    // x == x is the test for NaN, which no error can change.
    const bool is_with_itself = node_.operands[0] == node_.operands[1];
    return binary([&, primitive = node_.primitive](V a, V b) {
      const std::partial_ordering order = a.value <=> b.value;
      const bool holds = (primitive != Primitive::less && std::is_eq(order)) ||
                         (primitive != Primitive::equal && std::is_lt(order));
      if (is_with_itself)
        return Value(Number(holds ? 1 : 0), a.error() == Value::kUnknown ? 1 : 0, a.passes_edge());
      return primitive == Primitive::equal ? Arithmetic<Real>::compared(holds, a, b)
                                           : Arithmetic<Real>::ordered(holds, a, b);
    });
  }

  Values joined() const {
    const Values result = Values::make(step_.extents);
    Values part = result;
    const auto axis = static_cast<std::size_t>(step_.parameters[0]);
    for (const Values& operand : of_) {
      part.layout.extents = operand.layout.extents;
      copy_elements(operand, part);
      part.layout.offset += part.layout.extents[axis] * part.layout.strides[axis];
    }
    return as_copy(result);
  }

  Values rearranged() {
    switch (node_.primitive) {
      case Primitive::matmul:
        return matrix_product(of_[0], of_[1], step_.extents, rules_, seen_.has_zero_mean);
      case Primitive::reshape:
        return reshaped(std::move(of_[0]), step_.extents);
      case Primitive::concat:
        return joined();
      case Primitive::gather:
        return gathered(of_[0], of_[1]);
      case Primitive::scatter:
        return as_copy(scattered(of_[0], of_[1], of_[2]));
      case Primitive::scatter_add:
        return scatter_added(of_[0], of_[1], of_[2], rules_);
      default:
        of_[0].layout = of_[0].layout.viewed(node_.primitive, step_);
        return std::move(of_[0]);
    }
  }

  const Graph& graph_;
  const Node& node_;
  const Plan::Step& step_;
  const Functions<Real> rules_;
  bool is_before_step_;
  std::vector<Values> of_;
  Observations& seen_;
};

/// Lets the operand of an addition be rounded, if the other is the bias of a matrix product.
template <class Real>
void round_before_bias(const Graph& graph, const Node& node, const BoundOptions& options,
                       std::vector<Array<Real>>& operands) {
  if (node.primitive != Primitive::add || !options.product_before_bias) return;
  const DType storage = *options.product_before_bias;
  const Arithmetic<Real> rules(
      error_model({.primitive = Primitive::store, .dtype = storage}, options));
  const auto rounded = [&](const Bounded<Real>& x) {
    return rules.may_round(x, format_of<Size<Real>>(storage));
  };
  for (std::size_t side = 0; side < 2; ++side) {
    if (graph.nodes[node.operands[1 - side]].primitive == Primitive::addend)
      operands[side] = map(operands[side].layout.extents, rounded, operands[side]);
  }
}

/// For each node, whether it is a sum that is then divided by a constant.
std::vector<bool> sums_of_means(const Graph& graph) {
  std::vector<bool> is_mean(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    if (node.primitive != Primitive::divide ||
        graph.nodes[node.operands[1]].primitive != Primitive::constant) {
      continue;
    }
    std::size_t dividend = node.operands[0];
    while (graph.nodes[dividend].primitive == Primitive::reshape) {
      dividend = graph.nodes[dividend].operands[0];
    }
    is_mean[dividend] = graph.nodes[dividend].primitive == Primitive::sum;
  }
  return is_mean;
}

}  // namespace

template <class Real>
Evaluation<Real> evaluate(const Plan& plan, const Leaves& leaves, const BoundOptions& options,
                          const std::string* only_step) {
  const std::vector<bool> is_before_step = nodes_before_steps(*plan.graph);
  const std::vector<bool> is_mean = sums_of_means(*plan.graph);
  Observations seen;
  std::vector<Array<Real>> values;
  for (const Node& node : plan.graph->nodes) {
    const std::size_t index = values.size();
    std::vector<Array<Real>> operands(node.operands.size());
    std::ranges::transform(node.operands, operands.begin(),
                           [&](std::size_t of) { return values[of]; });
    for (const std::size_t operand : node.operands) {
      if (plan.steps[operand].last_use == index) values[operand] = {};
    }
    const bool errs = only_step == nullptr || node.step == *only_step;
    if (errs) round_before_bias(*plan.graph, node, options, operands);
    ErrorModel model = errs ? error_model(node, options) : ErrorModel();
    model.may_be_running_mean = is_mean[index] && model.allows_plain_sums();
    try {
      values.push_back(
          NodeEvaluator<Real>(plan, index, model, is_before_step[index], std::move(operands), seen)
              .evaluate(leaves));
    } catch (const Error& error) {
      throw Error(node.step + ": " + error.what());
    }
  }
  Evaluation<Real> evaluation{.has_zero_mean_sum = seen.has_zero_mean,
                              .has_masked = seen.has_masked};
  for (const GraphOutput& output : plan.graph->outputs) {
    const Array<Real>& value = values[output.node];
    evaluation.outputs.push_back(reshaped(value, {value.layout.elements()}));
  }
  return evaluation;
}

template Evaluation<Precise> evaluate(const Plan&, const Leaves&, const BoundOptions&,
                                      const std::string*);
template Evaluation<Extended> evaluate(const Plan&, const Leaves&, const BoundOptions&,
                                       const std::string*);
template Evaluation<double> evaluate(const Plan&, const Leaves&, const BoundOptions&,
                                     const std::string*);

}  // namespace kernelgate::reference
