#include "reference/graph/plan.h"

#include <fmt/format.h>

#include <numeric>

#include "kernelgate/error.h"

namespace kernelgate::reference {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) throw Error(otherwise);
}

std::size_t operand_count(const Node& node) {
  if (node.primitive == Primitive::concat) return std::max<std::size_t>(node.operands.size(), 1);
  if (node.primitive <= Primitive::iota) return 0;
  if (node.primitive == Primitive::where || node.primitive >= Primitive::scatter) return 3;
  const bool takes_two = node.primitive == Primitive::matmul || node.primitive == Primitive::gather;
  return takes_two || is_among(node.primitive, Primitive::add, Primitive::bit_and) ? 2 : 1;
}

Extents broadcast(Extents a, Extents b) {
  if (a.size() < b.size()) std::swap(a, b);
  std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(), [](auto own, auto other) {
    require(own == other || own == 1 || other == 1, "its shapes do not broadcast");
    return own == 1 ? other : own;
  });
  return a;
}

Extents without_last(Extents extents, std::size_t axes = 1) {
  require(extents.size() >= axes, "an operand has too few axes");
  extents.resize(extents.size() - axes);
  return extents;
}

Extents product_extents(const Extents& a, const Extents& b) {
  require(without_last(a, 2) == without_last(b, 2) && a.back() == b[b.size() - 2],
          "its matrices do not match");
  Extents extents = a;
  extents.back() = b.back();
  return extents;
}

Extents permuted_extents(const Extents& from, const Extents& axes) {
  Extents all(from.size());
  std::iota(all.begin(), all.end(), 0);
  require(std::ranges::is_permutation(axes, all), "its axes are no permutation");
  std::ranges::transform(axes, all.begin(), [&from](std::int64_t axis) { return from[axis]; });
  return all;
}

std::int64_t& extent_along(Extents& extents, const Extents& parameters, std::size_t count) {
  require(parameters.size() == count, "it has the wrong number of parameters");
  require(parameters[0] >= 0 && parameters[0] < std::ssize(extents), "it has no such axis");
  return extents[parameters[0]];
}

/// The parameters are the axis, the start, the count and the step.
Extents sliced_extents(Extents extents, const Extents& given) {
  std::int64_t& extent = extent_along(extents, given, 4);
  const Extended last = given[1] + static_cast<Extended>(given[2] - 1) * given[3];
  require(given[2] == 0 || (given[1] >= 0 && given[1] < extent && last >= 0 && last < extent),
          "it goes past its operand");
  extent = given[2];
  return extents;
}

/// The parameters are the axis, the size of a window, and the step between windows.
Extents window_extents(Extents extents, const Extents& given) {
  std::int64_t& extent = extent_along(extents, given, 3);
  require(given[1] >= 0 && given[1] <= extent && given[2] > 0, "its window does not fit");
  extent = (extent - given[1]) / given[2] + 1;
  extents.push_back(given[1]);
  return extents;
}

Extents joined_extents(const std::vector<Extents>& parts, const Extents& given) {
  Extents extents = parts.front();
  std::int64_t total = 0;
  for (Extents part : parts) {
    std::int64_t& extent = extent_along(part, given, 1);
    total = elements_in(std::array{total + extent});
    extent = extent_along(extents, given, 1);
    require(part == extents, "its operands differ along another axis");
  }
  extent_along(extents, given, 1) = total;
  return extents;
}

Extents extents_of(Primitive primitive, const std::vector<Extents>& of, const Extents& given) {
  if (primitive <= Primitive::iota) {
    require(primitive != Primitive::iota || given.size() == 1, "it needs one count");
    return given;
  }
  require(primitive != Primitive::addend || given.size() == 1, "it needs one count");
  if (primitive <= Primitive::where)
    return std::accumulate(of.begin(), of.end(), Extents(), broadcast);
  if (primitive <= Primitive::running_max) {
    const Extents outer = without_last(of[0]);
    require(of[0].back() > 0 || (primitive != Primitive::max && primitive != Primitive::argmax),
            "its rows are empty");
    return primitive <= Primitive::argmax ? outer : of[0];
  }
  switch (primitive) {
    case Primitive::matmul:
      return product_extents(of[0], of[1]);
    case Primitive::reshape:
      require(elements_in(given) == elements_in(of[0]), "it changes the number of elements");
      return given;
    case Primitive::permute:
      return permuted_extents(of[0], given);
    case Primitive::expand:
      require(broadcast(of[0], given) == given, "its shapes do not broadcast");
      return given;
    case Primitive::slice:
      return sliced_extents(of[0], given);
    case Primitive::windows:
      return window_extents(of[0], given);
    case Primitive::concat:
      return joined_extents(of, given);
    default:
      require(without_last(of[0]) == without_last(of[1]) && of[1] == of.back(),
              "its index does not match");
      return primitive == Primitive::gather ? of[1] : of[0];
  }
}

Plan::Step step_of(const Node& node, const Sizes& sizes, std::span<const Plan::Step> earlier) {
  require(node.operands.size() == operand_count(node), "it has the wrong number of operands");
  std::vector<Extents> operands;
  for (const std::size_t operand : node.operands) {
    require(operand < earlier.size(), "an operand is not an earlier node");
    operands.push_back(earlier[operand].extents);
  }
  Plan::Step step{.last_use = earlier.size()};
  if (node.primitive == Primitive::constant) {
    require(node.parameters.size() == 1, "it needs one value");
    step.constant = node.parameters[0].value(sizes);
    return step;
  }
  for (const Expression& parameter : node.parameters) {
    step.parameters.push_back(parameter.whole(sizes));
  }
  step.extents = extents_of(node.primitive, operands, step.parameters);
  elements_in(step.extents);
  return step;
}

double operations_of(const Plan& plan, std::size_t index) {
  const Node& node = plan.graph->nodes[index];
  const auto elements = [&plan](std::size_t of) {
    return static_cast<double>(elements_in(plan.steps[of].extents));
  };
  if (node.primitive == Primitive::matmul) {
    return 2 * elements(index) * static_cast<double>(plan.steps[node.operands[0]].extents.back());
  }
  if (is_among(node.primitive, Primitive::sum, Primitive::running_max) ||
      node.primitive == Primitive::scatter_add) {
    return elements(node.operands.back());
  }
  return is_among(node.primitive, Primitive::exp, Primitive::where) ? elements(index) : 0;
}

/// A view counts as its operand does, since it keeps all of that alive.
double most_live(const Plan& plan) {
  std::vector<double> held;
  std::vector<double> freed(plan.steps.size() + 1);
  double live = 0;
  double most = 0;
  for (const Plan::Step& step : plan.steps) {
    const Node& node = plan.graph->nodes[held.size()];
    const double size = is_among(node.primitive, Primitive::permute, Primitive::windows)
                            ? held[node.operands[0]]
                            : static_cast<double>(elements_in(step.extents));
    freed[step.last_use] += size;
    most = std::max(most, live + size);
    live += size - freed[held.size()];
    held.push_back(size);
  }
  return most;
}

}  // namespace

std::int64_t elements_in(std::span<const std::int64_t> extents) {
  Extended without_zeros = 1;
  for (const std::int64_t extent : extents) {
    require(extent >= 0, "an extent is negative");
    without_zeros *= std::max<std::int64_t>(extent, 1);
  }
  require(without_zeros <= 0x1p56, "it is over the limit of 2^56 elements");
  return std::ranges::count(extents, 0) > 0 ? 0 : static_cast<std::int64_t>(without_zeros);
}

Plan::Plan(std::shared_ptr<const Graph> source, const Sizes& sizes) : graph(std::move(source)) {
  for (const Node& node : graph->nodes) {
    const std::size_t index = steps.size();
    try {
      steps.push_back(step_of(node, sizes, steps));
    } catch (const Error& error) {
      throw Error(fmt::format("node {}, a {} from {}: {}", index,
                              kPrimitiveNames[static_cast<std::size_t>(node.primitive)], node.step,
                              error.what()));
    }
    for (const std::size_t operand : node.operands) {
      steps[operand].last_use = index;
    }
    operations += operations_of(*this, index);
    if (node.primitive == Primitive::matmul) product_operations += operations_of(*this, index);
  }
  for (const GraphOutput& output : graph->outputs) {
    if (output.node >= steps.size()) throw Error("output " + output.name + " is not a node");
    steps[output.node].last_use = steps.size();
  }
  live_elements = most_live(*this);
}

}  // namespace kernelgate::reference
