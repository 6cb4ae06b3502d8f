// A reference as data. docs/files.md says what each primitive computes.
#pragma once

#include "reference/graph/expression.h"
#include "reference/graph/primitive.h"

namespace kernelgate::reference {

struct Node {
  const Primitive* primitive = nullptr;
  /// Earlier nodes.
  std::vector<std::size_t> operands = {};
  /// The type that it computes in or rounds to, or that its input has.
  DType dtype = DType::f32;
  /// A value, a shape, or axes and counts.
  std::vector<Expression> parameters = {};
  /// Of an input or a table.
  std::string name = {};
  /// The step of the user's reference that it comes from.
  std::string origin = {};

  bool is(std::string_view primitive_name) const { return primitive->name == primitive_name; }
  /// Whether it stands for a host tensor.
  bool is_tensor() const { return is("input") || is("table"); }
};

struct GraphOutput {
  std::string name;
  /// Its value before the rounding to `dtype`.
  std::size_t node = 0;
  DType dtype = DType::f32;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<GraphOutput> outputs;
};

/// Constant tensors by name, such as a module's weights.
using Tables = std::map<std::string, Tensor>;

}  // namespace kernelgate::reference
