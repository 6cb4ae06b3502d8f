#include "reference/graph/exactness.h"

namespace kernelgate::reference {
namespace {

bool is_step(const Node& node) {
  using enum Primitive;
  if (node.primitive == cast) return !is_float(node.dtype) || size_of(node.dtype) == 1;
  return is_among(node.primitive, floor, nearest) || is_among(node.primitive, less, equal) ||
         node.primitive == argmax;
}

bool may_be_exact(Primitive primitive) {
  using enum Primitive;
  return !is_among(primitive, exp, atan) && primitive != sum && primitive != running_sum &&
         primitive != matmul;
}

}  // namespace

std::vector<bool> nodes_before_steps(const Graph& graph) {
  std::vector<bool> is_before(graph.nodes.size());
  for (std::size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    if (!is_step(node) && !(is_before[index] && may_be_exact(node.primitive))) continue;
    for (const std::size_t operand : node.operands) {
      is_before[operand] = true;
    }
  }
  return is_before;
}

}  // namespace kernelgate::reference
