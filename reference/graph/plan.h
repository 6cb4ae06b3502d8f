#pragma once

#include <memory>

#include "reference/graph/graph.h"

namespace kernelgate::reference {

/// A graph at given sizes. Once there is a plan, every node is known to fit its operands.
struct Plan {
  struct Step {
    Extents extents = {};
    /// A constant has no parameters here.
    NodeShapes from = {};
    Extended constant = 0;
    /// The last node to read it. For an output, that is past the last node.
    std::size_t last_use = 0;
    /// Whether it holds copies of a floating-point input's elements, or nearly.
    bool is_input = false;
    /// Whether a discontinuous node depends on it, with no sum or elementary function in between.
    bool is_before_jump = false;
    /// Whether it is a sum that is then divided by a constant.
    bool is_sum_of_mean = false;
    /// If it rounds a scaled result for a matrix product, that scale. A kernel may round first and
    /// scale the product, as FlashAttention does with the scores' gradient, so it overflows sooner.
    double later_scale = 1;
    /// Whether the form of its formula keeps it from being negative, as that of a sum of squares.
    bool is_never_negative = false;
  };

  /// Throws Error, naming the node, if the graph does not hold together.
  Plan(std::shared_ptr<const Graph> source, const Sizes& sizes);

  TensorType type_of(const GraphOutput& output) const {
    return {output.dtype, Shape(steps[output.node].extents)};
  }

  /// For each input that is a factor of a matrix product, the terms in the first such one's sums.
  std::map<std::string, std::int64_t> fan_ins() const;

  std::shared_ptr<const Graph> graph;
  std::vector<Step> steps;
  /// A multiply-add counts as two, any other arithmetic on an element as one, and a copy as none.
  /// The sweep chooses shapes by this count, so case ids depend on it.
  double operations = 0;
  /// Those among them in matrix products.
  double product_operations = 0;
  /// The most elements that an evaluation of the whole graph holds at once.
  double live_elements = 0;
  /// Whether worst cases compound in it, so that it needs the sampled limit too.
  bool is_deep = false;
  /// The most matrix products that follow one another.
  int products_in_series = 0;
};

}  // namespace kernelgate::reference
