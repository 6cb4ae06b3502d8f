#pragma once

#include "reference/graph/estimate.h"
#include "reference/graph/graph_reference.h"
#include "reference/sampling/sampler.h"
#include "tests/support/tensors.h"

namespace kernelgate::testing {

/// A graph that is made a node at a time, with its inputs.
class TestGraph {
 public:
  using Value = reference::Bounded<double>;

  std::size_t input(const std::vector<float>& values, const Shape& shape,
                    DType dtype = DType::f32) {
    const std::string name = std::to_string(graph_.nodes.size());
    inputs_[name] = tensor_of(dtype, {values.begin(), values.end()}, shape);
    const std::size_t node =
        add("input", {}, {shape.extents().begin(), shape.extents().end()}, dtype);
    graph_.nodes[node].name = name;
    return node;
  }
  std::size_t input(const std::vector<float>& values) {
    return input(values, {std::ssize(values)});
  }

  std::size_t add(std::string_view primitive, const std::vector<std::size_t>& operands,
                  const std::vector<std::int64_t>& parameters = {}, DType dtype = DType::f32) {
    reference::Node& node = graph_.nodes.emplace_back(
        reference::Node{reference::primitive_named(primitive), operands, dtype});
    for (const std::int64_t parameter : parameters) {
      node.parameters.emplace_back(std::to_string(parameter));
    }
    return graph_.nodes.size() - 1;
  }

  reference::Plan plan(std::size_t output) const {
    return {std::make_shared<reference::Graph>(reference::Graph{graph_.nodes, {{"y", output}}}),
            {}};
  }

  reference::CallGraph bound(std::size_t output) const {
    return {std::make_shared<reference::Plan>(plan(output)),
            [this](const reference::Node& leaf) -> const Tensor& { return inputs_.at(leaf.name); }};
  }

  /// Of a region of the node, or without one of all of it. The errors are those at the last bound.
  template <class Real = double>
  std::vector<reference::Bounded<Real>> values(
      std::size_t node, const std::vector<reference::Bound>& bounds = {reference::Bound::standard},
      const std::optional<reference::Region>& region = {}) const {
    const reference::CallGraph graph = bound(node);
    const auto all = reference::Region::all_of(graph.plan->steps[node].extents);
    const reference::Schedule schedule(*graph.plan, {{0, region.value_or(all)}});
    const auto array = reference::evaluate<Real>(*graph.plan, schedule, graph.leaves, bounds, {})
                           .outputs.front()
                           .at(bounds.back());
    const auto* first = array.memory.get() + array.layout.offset;
    return {first, first + array.length()};
  }

  std::vector<double> estimates(std::size_t node, const reference::Region& region) const {
    const reference::CallGraph graph = bound(node);
    const reference::Schedule schedule(*graph.plan, {{0, region}});
    const auto array = estimate(*graph.plan, schedule, graph.leaves, DType::f32).outputs.front();
    const double* first = array.memory.get() + array.layout.offset;
    return {first, first + array.length()};
  }

  reference::View<reference::Deviations> deviations(std::size_t node,
                                                    const reference::Region& region) const {
    const reference::CallGraph graph = bound(node);
    const reference::Schedule schedule(*graph.plan, {{0, region}});
    return sample(*graph.plan, schedule, graph.leaves, DType::f32, {}).front();
  }

 private:
  reference::Graph graph_;
  reference::Tables inputs_;
};

}  // namespace kernelgate::testing
