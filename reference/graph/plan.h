#pragma once

#include <memory>

#include "reference/graph/graph.h"

namespace kernelgate::reference {

using Extents = std::vector<std::int64_t>;

/// Throws Error for a negative extent, or past 2^56 elements.
std::int64_t elements_in(std::span<const std::int64_t> extents);

/// A graph at given sizes. Once there is a plan, every node is known to fit its operands.
struct Plan {
  struct Step {
    Extents extents = {};
    /// The node's parameters, unless it is a constant.
    Extents parameters = {};
    Extended constant = 0;
    /// The last node to read it. For an output, that is past the last node.
    std::size_t last_use = 0;
  };

  /// Throws Error, naming the node, if the graph does not hold together.
  Plan(std::shared_ptr<const Graph> source, const Sizes& sizes);

  TensorType type_of(const GraphOutput& output) const {
    return {output.dtype, Shape(steps[output.node].extents)};
  }

  std::shared_ptr<const Graph> graph;
  std::vector<Step> steps;
  /// A multiply-add counts as two, any other arithmetic on an element as one, and a copy as none.
  double operations = 0;
  /// Those among them in matrix products.
  double product_operations = 0;
  /// The most elements that an evaluation holds at once.
  double live_elements = 0;
};

}  // namespace kernelgate::reference
