// A reference as data. docs/definition-files.md says what each primitive computes.
#pragma once

#include "reference/graph/expression.h"

namespace kernelgate::reference {

// clang-format off
enum class Primitive : std::uint8_t {
  input, table, constant, iota,
  negate, abs, floor, nearest, cast, store, addend, pivot,
  exp, expm1, log, log1p, sqrt, rsqrt, tanh, sigmoid, erf, erfc, sin, cos, tan, asin, acos, atan,
  add, subtract, multiply, divide, power, maximum, less, less_equal, equal, bit_and, where,
  sum, product, max, argmax, running_sum, running_product, running_max, matmul,
  reshape, permute, expand, slice, windows, concat, gather, scatter, scatter_add
};

inline constexpr auto kPrimitiveNames = std::to_array<std::string_view>({
  "input", "table", "constant", "iota",
  "negate", "abs", "floor", "nearest", "cast", "store", "addend", "pivot",
  "exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "tanh", "sigmoid", "erf", "erfc", "sin", "cos",
  "tan", "asin", "acos", "atan",
  "add", "subtract", "multiply", "divide", "power", "maximum", "less", "less_equal", "equal",
  "bit_and", "where",
  "sum", "product", "max", "argmax", "running_sum", "running_product", "running_max", "matmul",
  "reshape", "permute", "expand", "slice", "windows", "concat", "gather", "scatter", "scatter_add"});
// clang-format on
static_assert(kPrimitiveNames.size() == static_cast<std::size_t>(Primitive::scatter_add) + 1);

constexpr const auto& names_of(Primitive /*any*/) {
  return kPrimitiveNames;
}

constexpr bool is_among(Primitive primitive, Primitive first, Primitive last) {
  return primitive >= first && primitive <= last;
}

struct Node {
  Primitive primitive = Primitive::constant;
  /// Earlier nodes.
  std::vector<std::size_t> operands = {};
  /// The type that it computes in or rounds to, or that its input has.
  DType dtype = DType::f32;
  /// A value, a shape, or axes and counts.
  std::vector<Expression> parameters = {};
  /// Of an input or a table.
  std::string name = {};
  /// The step of the user's reference that it comes from.
  std::string step = {};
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
