#include "reference/graph/value.h"

#include "text/text.h"

namespace kernelgate::reference {
namespace {

/// A literal is a double, so two of them spell all the bits.
Expression spelled_exactly(Extended number) {
  const auto high = static_cast<double>(number);
  if (!std::isfinite(high) || high == number) return shortest(high);
  return shortest(high) + " " + shortest(static_cast<double>(number - high)) + " +";
}

}  // namespace

Value::Value(Draft& draft, Node node) : draft_(&draft), node_(draft.graph.nodes.size()) {
  draft.graph.nodes.push_back(std::move(node));
}

std::size_t Value::node_in(Draft& draft) const {
  if (draft_ != nullptr) return node_;
  return Value(draft, {Primitive::constant, {}, draft.compute, {spelled_exactly(number_)}}).node_;
}

Value Value::of(Primitive primitive, const std::vector<Value>& operands, const Extents& parameters,
                std::optional<DType> dtype) {
  const auto known = std::ranges::find_if(operands, [](Value one) { return one.draft_; });
  if (known == operands.end()) {
    if (primitive == Primitive::negate) return -operands.front().number_;
    throw std::logic_error("a formula computes on constants alone");
  }
  Draft& draft = *known->draft_;
  Node node{.primitive = primitive, .dtype = dtype.value_or(draft.compute)};
  for (const Value& operand : operands) {
    node.operands.push_back(operand.node_in(draft));
  }
  for (const std::int64_t parameter : parameters) {
    node.parameters.emplace_back(std::to_string(parameter));
  }
  return {draft, std::move(node)};
}

Extents Value::extents() const {
  // A Plan shares its graph, and this one is gone before the draft changes.
  return Plan({std::shared_ptr<void>(), &draft_->graph}, {}).steps[node_].extents;
}

Value Value::reduced(Primitive primitive) const {
  Extents kept = extents();
  kept.back() = 1;
  return reshape(of(primitive, {*this}), kept);
}

Value Value::slice(std::int64_t start, std::int64_t count, std::int64_t step) const {
  return of(Primitive::slice, {*this}, {std::ssize(extents()) - 1, start, count, step});
}

}  // namespace kernelgate::reference
