#include "reference/graph/plan.h"

#include <fmt/format.h>

#include "kernelgate/error.h"

namespace kernelgate::reference {
namespace {

bool is_discontinuous(const Node& node) {
  const Traits& traits = node.primitive->traits;
  return traits.is_discontinuous ||
         (traits.converts && (!is_float(node.dtype) || size_of(node.dtype) == 1));
}

bool is_never_negative(const Node& node, const Plan::Step& step,
                       std::span<const Plan::Step> earlier) {
  const auto is_any_of = [&node](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, node.primitive->name) != 0;
  };
  if (node.operands.empty()) return node.is("constant") && step.constant >= 0;
  if (is_any_of({"abs", "exp", "sigmoid", "sqrt", "rsqrt", "less", "less_equal", "equal"}))
    return true;
  if (node.is("multiply") && node.operands[0] == node.operands[1]) return true;
  const auto holds = [&](std::size_t operand) { return earlier[operand].is_never_negative; };
  if (node.is("maximum")) return std::ranges::any_of(node.operands, holds);
  const bool keeps_sign = (node.primitive->traits.copies && !node.is("negate")) ||
                          is_any_of({"add", "multiply", "divide", "sum", "max", "matmul"});
  return keeps_sign && std::ranges::all_of(node.operands, holds);
}

Plan::Step step_of(const Node& node, const Sizes& sizes, std::span<const Plan::Step> earlier) {
  const Primitive& primitive = *node.primitive;
  if (primitive.operands == Primitive::kOneOrMore
          ? node.operands.empty()
          : primitive.operands != std::ssize(node.operands)) {
    throw Error("it has the wrong number of operands");
  }
  Plan::Step step{.last_use = earlier.size(), .is_input = node.is_tensor() && is_float(node.dtype)};
  for (const std::size_t operand : node.operands) {
    if (operand >= earlier.size()) throw Error("an operand is not an earlier node");
    step.from.operands.push_back(earlier[operand].extents);
    if (primitive.traits.copies && !is_discontinuous(node) && earlier[operand].is_input)
      step.is_input = true;
  }
  if (node.is("constant")) {
    if (node.parameters.size() != 1) throw Error("it needs one value");
    step.constant = node.parameters[0].value(sizes);
    return step;
  }
  if (primitive.index_rule->parameters.value_or(node.parameters.size()) != node.parameters.size())
    throw Error("it has the wrong number of parameters");
  for (const Expression& parameter : node.parameters) {
    step.from.parameters.push_back(parameter.whole(sizes));
  }
  step.extents = primitive.index_rule->extents(step.from);
  elements_in(step.extents);
  return step;
}

double operations_of(Work work, const Plan::Step& step) {
  const auto elements = static_cast<double>(elements_in(step.extents));
  if (work == Work::multiply_adds)
    return 2 * elements * static_cast<double>(step.from.operands[0].back());
  if (work == Work::each_term) return static_cast<double>(elements_in(step.from.operands.back()));
  return work == Work::each_element ? elements : 0;
}

/// The constant below 1 by which a node's values are a computed tensor's, or else 1.
double scale_in(const std::vector<Node>& nodes, const std::vector<Plan::Step>& steps,
                std::size_t index) {
  while (nodes[index].is("reshape") || nodes[index].is("permute") || nodes[index].is("expand")) {
    index = nodes[index].operands[0];
  }
  const Node& node = nodes[index];
  if (!node.is("multiply") || steps[node.operands[0]].is_input) return 1;
  const double scale = std::abs(static_cast<double>(steps[node.operands[1]].constant));
  return nodes[node.operands[1]].is("constant") && scale > 0 && scale < 1 ? scale : 1;
}

/// Sets what a step knows of the nodes that read it.
void mark_uses(const std::vector<Node>& nodes, std::vector<Plan::Step>& steps) {
  for (std::size_t index = nodes.size(); index-- > 0;) {
    const Node& node = nodes[index];
    const bool leads_to_jump = is_discontinuous(node) ||
                               (steps[index].is_before_jump && !node.primitive->traits.is_inexact);
    for (const std::size_t operand : node.operands) {
      steps[operand].last_use = std::max(steps[operand].last_use, index);
      if (node.is("matmul") && nodes[operand].is("store"))
        steps[operand].later_scale = scale_in(nodes, steps, nodes[operand].operands[0]);
      if (leads_to_jump) steps[operand].is_before_jump = true;
    }
    if (!node.is("divide") || !nodes[node.operands[1]].is("constant")) continue;
    std::size_t dividend = node.operands[0];
    while (nodes[dividend].is("reshape")) {
      dividend = nodes[dividend].operands[0];
    }
    steps[dividend].is_sum_of_mean = nodes[dividend].is("sum");
  }
}

/// A worst case is about √n too wide after a sum of n terms that have errors of their own. That
/// matters where a matrix product comes before or after another sum, and in a long chain.
void measure_depth(Plan& plan) {
  constexpr int kLongChain = 64;
  struct InSeries {
    int roundings = 0;
    int products = 0;
  };
  std::vector<InSeries> all;
  for (const Node& node : plan.graph->nodes) {
    InSeries path;
    for (const std::size_t operand : node.operands) {
      path = {std::max(path.roundings, all[operand].roundings),
              std::max(path.products, all[operand].products)};
    }
    if (is_float(node.dtype)) {
      const Traits& traits = node.primitive->traits;
      const bool is_product = traits.work == Work::multiply_adds;
      const bool is_sum = traits.work == Work::each_term && traits.is_inexact;
      const bool rounds =
          traits.converts ? size_of(node.dtype) == 2 : traits.work != Work::none && !traits.copies;
      if ((is_product && path.roundings > 0) || (is_sum && path.products > 0) ||
          path.roundings >= kLongChain) {
        plan.is_deep = true;
      }
      path = {path.roundings + (rounds ? 1 : 0), path.products + (is_product ? 1 : 0)};
    }
    plan.products_in_series = std::max(plan.products_in_series, path.products);
    all.push_back(path);
  }
}

/// All of a node's, unless it is a tensor that nothing reads, or only one slice does.
std::int64_t elements_evaluated(const Plan& plan, std::size_t index) {
  const Plan::Step& step = plan.steps[index];
  if (plan.graph->nodes[index].is_tensor()) {
    if (step.last_use == index) return 0;
    const bool is_read_next = step.last_use == index + 1 && step.last_use < plan.steps.size();
    if (is_read_next && plan.graph->nodes[index + 1].is("slice"))
      return elements_in(plan.steps[index + 1].extents);
  }
  return elements_in(step.extents);
}

/// A view counts as its operand does, since it keeps all of that alive.
double most_live(const Plan& plan) {
  std::vector<double> held;
  std::vector<double> freed(plan.steps.size() + 1);
  double live = 0;
  double most = 0;
  for (const Plan::Step& step : plan.steps) {
    const Node& node = plan.graph->nodes[held.size()];
    const double size = node.primitive->traits.work == Work::view
                            ? held[node.operands[0]]
                            : static_cast<double>(elements_evaluated(plan, held.size()));
    freed[step.last_use] += size;
    most = std::max(most, live + size);
    live += size - freed[held.size()];
    held.push_back(size);
  }
  return most;
}

}  // namespace

Plan::Plan(std::shared_ptr<const Graph> source, const Sizes& sizes) : graph(std::move(source)) {
  for (const Node& node : graph->nodes) {
    try {
      steps.push_back(step_of(node, sizes, steps));
    } catch (const Error& error) {
      throw Error(fmt::format("node {}, a {} from {}: {}", steps.size(), node.primitive->name,
                              node.origin, error.what()));
    }
    steps.back().is_never_negative = is_never_negative(node, steps.back(), steps);
    const Work work = node.primitive->traits.work;
    operations += operations_of(work, steps.back());
    if (work == Work::multiply_adds) product_operations += operations_of(work, steps.back());
  }
  mark_uses(graph->nodes, steps);
  for (const GraphOutput& output : graph->outputs) {
    if (output.node >= steps.size()) throw Error("output " + output.name + " is not a node");
    steps[output.node].last_use = steps.size();
  }
  live_elements = most_live(*this);
  measure_depth(*this);
}

std::map<std::string, std::int64_t> Plan::fan_ins() const {
  std::map<std::string, std::int64_t> terms;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (graph->nodes[index].primitive->traits.work != Work::multiply_adds) continue;
    for (std::size_t factor : graph->nodes[index].operands) {
      while (graph->nodes[factor].primitive->traits.copies) {
        factor = graph->nodes[factor].operands[0];
      }
      if (graph->nodes[factor].is("input"))
        terms.emplace(graph->nodes[factor].name, steps[index].from.operands[0].back());
    }
  }
  return terms;
}

}  // namespace kernelgate::reference
