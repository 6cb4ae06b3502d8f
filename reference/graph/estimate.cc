#include "reference/graph/estimate.h"

#include "reference/interrupted.h"
#include "reference/numbers/quick_exp.h"
#include "reference/rules/node_rules.h"

namespace kernelgate::reference {
namespace {

using Numbers = View<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// An operand of a vector loop: elements side by side, or one that is repeated.
struct Repeated {
  double operator[](std::int64_t /*index*/) const { return value; }
  double value;
};

/// Calls loop(operand, …) with each in the form that the compiler can load vectors from.
template <class Loop>
void with_loadable(std::int64_t /*count*/, const Loop& loop) {
  loop();
}
template <class Loop, class... Others>
void with_loadable(std::int64_t count, const Loop& loop, Strided<double> first, Others... others) {
  const auto with_first = [&](auto loadable) {
    with_loadable(count, [&](auto... rest) { loop(loadable, rest...); }, others...);
  };
  if (first.stride == 0) return with_first(Repeated{first[0]});
  std::vector<double> copies(first.stride == 1 ? 0 : count);
  for (std::int64_t index = 0; index < std::ssize(copies); ++index) {
    copies[index] = first[index];
  }
  with_first(first.stride == 1 ? first.first : copies.data());
}

/// One matrix of an operand.
template <class Number>
Matrix<Number> matrix_at(const Numbers& array, std::int64_t offset) {
  const Layout rows = array.layout.outer(1);
  Matrix<Number> matrix(rows.extents.back(), array.length());
  const std::int64_t stride = array.stride();
  // A transposed one is read in narrow strips, which stay in the cache.
  const std::int64_t width = stride == 1 ? matrix.columns : 16;
  for (std::int64_t left = 0; left < matrix.columns; left += width) {
    const std::int64_t count = std::min(width, matrix.columns - left);
    for (std::int64_t row = 0; row < matrix.rows; ++row) {
      const double* from = &array[offset + row * rows.strides.back() + left * stride];
      Number* to = &matrix.elements[row * matrix.columns + left];
      if (stride == 1) {
        for_each_lane(count, [=](std::int64_t at) { to[at] = static_cast<Number>(from[at]); });
        continue;
      }
      for (std::int64_t at = 0; at < count; ++at) {
        to[at] = static_cast<Number>(from[at * stride]);
      }
    }
  }
  return matrix;
}

/// Estimates a region of one node.
struct EstimatedNode : Moves<double> {
  template <class Function, class... Operands>
  Numbers each(Function function, const Operands&... operands) const {
    const auto map_stretch = [&](std::int64_t count, double* out, auto... strided) {
      const auto loop = [&](auto... from) {
        for_each_lane(count, [=](std::int64_t at) { out[at] = function(from[at]...); });
      };
      with_loadable(count, loop, strided...);
    };
    return map_stretches(extents(), map_stretch, operands...);
  }
  template <class Function>
  Numbers unary(Function function) const {
    return each(function, of[0]);
  }
  template <class Function>
  Numbers binary(Function function) const {
    return each(function, of[0], of[1]);
  }

  template <class Combine>
  Numbers reduced(double start, const Combine& combine) const {
    const Numbers result = Numbers::make(extents());
    const Numbers& terms = of[0];
    for_each_stretch(
        {terms.layout.outer(1), result.layout}, terms.length(), [&](const Stretch& rows) {
          for (std::int64_t row = 0; row < rows.count; ++row) {
            const auto fold = [&](auto from) {
              result[rows.at(1, row)] = fold_lanes(terms.length(), start, combine,
                                                   [from](std::int64_t at) { return from[at]; });
            };
            with_loadable(terms.length(), fold, row_of(terms, rows.at(0, row)));
          }
        });
    return result;
  }

  Numbers tensor() const {
    const ElementReader reader(leaf_of(leaves, node, step));
    return fill_stretches([&](std::span<double> out, std::int64_t first, std::int64_t stride) {
      reader.read(first, stride, out);
    });
  }

  Numbers exponential() const {
    const auto note_mask = [this](const Stretch& stretch) {
      const Strided<double> x{&of[0][stretch.offsets[0]], stretch.strides[0]};
      with_loadable(
          stretch.count,
          [&](auto from) {
            if (any_lane(stretch.count, [=](std::int64_t at) { return from[at] == -kInfinity; }))
              seen.has_masked = true;
          },
          x);
    };
    if (!seen.has_masked) for_each_stretch({of[0].layout}, 1, note_mask);
    return unary([](double x) { return quick_exp(x); });
  }

  template <class Number>
  Numbers product() const {
    const Numbers result = Numbers::make(extents());
    const auto multiply = [&](const Stretch& batch) {
      for (std::int64_t at = 0; at < batch.count; ++at) {
        const Matrix<Number> product =
            matrix_at<Number>(of[0], batch.at(0, at)) * matrix_at<Number>(of[1], batch.at(1, at));
        for_each_lane(std::ssize(product.elements),
                      [from = product.elements.data(), to = &result[batch.at(2, at)]](
                          std::int64_t index) { to[index] = from[index]; });
      }
    };
    for_each_stretch({of[0].layout.outer(2), of[1].layout.outer(2), result.layout.outer(2)},
                     extents()[extents().size() - 2] * extents().back(), multiply);
    return result;
  }

  /// A rounding to a float of 16 bits or more changes no value, since a kernel may skip it.
  Numbers converted() const {
    return is_float(node.dtype) && size_of(node.dtype) > 1 ? of[0] : by_error_rule();
  }

  /// This serves any primitive, at several times the cost.
  Numbers by_error_rule() const {
    std::vector<Array<double>> operands;
    for (const Numbers& operand : of) {
      copy_elements(operand, operands.emplace_back(Array<double>::make(operand.layout.extents)));
    }
    NodeRules<double> rules{
        {step, part, std::move(operands)}, plan, node, leaves, {}, nullptr, seen};
    const Array<double> bounded = node.primitive->rule.in<double>()(rules);
    const Numbers result = Numbers::make(extents());
    copy_elements(bounded, result, [](const Bounded<double>& x) { return x.value; });
    return result;
  }

  const Plan& plan;
  const Node& node;
  const Leaves& leaves;
  DType storage;
  Observations& seen;
};

constexpr auto kLarger = [](double a, double b) {
  return (flag(a >= b) | flag(std::isnan(a))) != 0 ? a : b;
};

using QuickRule = Numbers (*)(EstimatedNode&);

/// The primitives in which large cases spend their time. No other needs a row.
// clang-format off
const std::map<std::string_view, QuickRule> kQuickRules{
  {"input", [](auto& node) { return node.tensor(); }},
  {"table", [](auto& node) { return node.tensor(); }},
  {"cast", [](auto& node) { return node.converted(); }},
  {"store", [](auto& node) { return node.converted(); }},
  {"addend", [](auto& node) { return node.of[0]; }},
  {"negate", [](auto& node) { return node.unary(std::negate()); }},
  {"abs", [](auto& node) { return node.unary([](double x) { return std::abs(x); }); }},
  {"exp", [](auto& node) { return node.exponential(); }},
  {"sigmoid", [](auto& node) { return node.unary([](double x) { return 1 / (1 + quick_exp(-x)); }); }},
  {"add", [](auto& node) { return node.binary(std::plus()); }},
  {"subtract", [](auto& node) { return node.binary(std::minus()); }},
  {"multiply", [](auto& node) { return node.binary(std::multiplies()); }},
  {"divide", [](auto& node) { return node.binary(std::divides()); }},
  {"maximum", [](auto& node) { return node.binary(kLarger); }},
  {"less", [](auto& node) { return node.binary([](double a, double b) { return a < b ? 1.0 : 0.0; }); }},
  {"less_equal", [](auto& node) { return node.binary([](double a, double b) { return a <= b ? 1.0 : 0.0; }); }},
  {"equal", [](auto& node) { return node.binary([](double a, double b) { return a == b ? 1.0 : 0.0; }); }},
  {"where", [](auto& node) {
     const auto choose = [](double condition, double yes, double no) { return condition != 0 ? yes : no; };
     return node.each(choose, node.of[0], node.of[1], node.of[2]); }},
  {"sum", [](auto& node) { return node.reduced(0, std::plus()); }},
  {"max", [](auto& node) { return node.reduced(-kInfinity, kLarger); }},
  {"matmul", [](EstimatedNode& node) {
     const bool is_narrow = is_float(node.node.dtype) && is_float(node.storage) && size_of(node.storage) <= 2;
     return is_narrow ? node.product<float>() : node.product<double>(); }},
  {"reshape", [](auto& node) { return node.reshape(); }},
  {"permute", [](auto& node) { return node.permute(); }},
  {"expand", [](auto& node) { return node.expand(); }},
  {"slice", [](auto& node) { return node.strided(); }},
  {"windows", [](auto& node) { return node.strided(); }},
  {"concat", [](auto& node) { return node.concat(); }},
};
// clang-format on

}  // namespace

Estimates estimate(const Plan& plan, const Schedule& schedule, const Leaves& leaves,
                   DType storage) {
  std::vector<Numbers> values(plan.steps.size());
  Observations seen;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Node& node = plan.graph->nodes[index];
    const Schedule::Step* part = schedule.steps[index].get();
    std::vector<Numbers> operands;
    for (std::size_t at = 0; part != nullptr && at < node.operands.size(); ++at) {
      const std::size_t operand = node.operands[at];
      operands.push_back(cropped(values[operand], schedule, operand, part->needs[at]));
    }
    for (const std::size_t operand : node.operands) {
      if (plan.steps[operand].last_use == index) values[operand] = {};
    }
    if (part == nullptr) continue;
    EstimatedNode estimated{
        {plan.steps[index], *part, std::move(operands)}, plan, node, leaves, storage, seen};
    const auto quick = kQuickRules.find(node.primitive->name);
    try {
      values[index] =
          quick != kQuickRules.end() ? quick->second(estimated) : estimated.by_error_rule();
    } catch (const Error& error) {
      throw Error(node.origin + ": " + error.what());
    }
    throw_if_stopped();
  }
  Estimates estimates{.has_masked = seen.has_masked};
  for (const auto& [output, region] : schedule.outputs) {
    const std::size_t node = plan.graph->outputs[output].node;
    estimates.outputs.push_back(
        reshaped(cropped(values[node], schedule, node, region), {region.elements()}));
  }
  return estimates;
}

}  // namespace kernelgate::reference
