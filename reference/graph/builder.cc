#include "reference/graph/builder.h"

#include "text/text.h"

namespace kernelgate::reference {

Value Value::of(std::string_view primitive, const std::vector<Value>& operands,
                const Extents& parameters, std::optional<DType> dtype) {
  const auto known = std::ranges::find_if(operands, &Value::builder_);
  if (known != operands.end()) return known->builder_->add(primitive, operands, parameters, dtype);
  if (primitive == "negate") return -operands.front().number_;
  throw std::logic_error("a formula computes on constants alone");
}

Extents Value::extents() const {
  return Plan(builder_->graph_, {}).steps[node_].extents;
}

Value Value::reduced(std::string_view primitive) const {
  Extents kept = extents();
  kept.back() = 1;
  return reshape(of(primitive, {*this}), kept);
}

Value Value::slice(std::int64_t start, std::int64_t count, std::int64_t step) const {
  return of("slice", {*this}, {std::ssize(extents()) - 1, start, count, step});
}

GraphBuilder::GraphBuilder(const Call& call, std::size_t member) : call_(call), member_(member) {}

const Tensor& GraphBuilder::tensor(std::string_view name) const {
  const bool is_input = std::ranges::count(call_.schema().inputs, name, &InputSpec::name) != 0;
  const std::span<const Tensor> list = is_input ? call_.inputs(name) : call_.outputs(name);
  return list[list.size() > 1 ? member_ : 0];
}

Value GraphBuilder::add(std::string_view primitive, const std::vector<Value>& operands,
                        const Extents& parameters, std::optional<DType> dtype) {
  Node node{.primitive = primitive_named(primitive),
            .dtype = dtype.value_or(compute_type(call_.dtype()))};
  for (const Value& operand : operands) {
    node.operands.push_back(node_of(operand));
  }
  for (const std::int64_t parameter : parameters) {
    node.parameters.emplace_back(std::to_string(parameter));
  }
  graph_->nodes.push_back(std::move(node));
  return {this, graph_->nodes.size() - 1};
}

std::size_t GraphBuilder::node_of(Value value) {
  return (value.builder_ != nullptr ? value : constant(value.number_)).node_;
}

Value GraphBuilder::constant(Extended number) {
  // A literal is a double, so two of them spell all the bits.
  const auto high = static_cast<double>(number);
  std::string text = shortest(high);
  if (std::isfinite(high) && high != number)
    text += " " + shortest(static_cast<double>(number - high)) + " +";
  const Value value = add("constant", {}, {}, {});
  graph_->nodes.back().parameters = {text};
  return value;
}

Value GraphBuilder::leaf(const Tensor& tensor, const Shape& shape) {
  const Value value =
      add("input", {}, {shape.extents().begin(), shape.extents().end()}, tensor.dtype());
  graph_->nodes.back().name = std::to_string(leaves_.size());
  leaves_[graph_->nodes.back().name] = {
      tensor.data(), {tensor.dtype(), shape}, Device::host, std::make_shared<Tensor>(tensor)};
  return value;
}

Value GraphBuilder::per_row(std::string_view name, std::int64_t values) {
  return leaf(tensor(name), {rows(), values});
}

Value GraphBuilder::stored(Value value) const {
  const DType storage = call_.dtype();
  return storage == compute_type(storage) ? value : Value::of("store", {value}, {}, storage);
}

void GraphBuilder::expect(std::string_view output, Value value) {
  if (!call_.has_output(output)) return;
  const std::size_t node = node_of(value);
  graph_->outputs.push_back({std::string(output), node, call_.output(output).dtype()});
}

CallGraph GraphBuilder::finish() {
  return {.plan = std::make_shared<Plan>(graph_, Sizes()),
          .leaves = [this](const Node& node) -> const Tensor& { return leaves_.at(node.name); },
          .member = member_};
}

Reference staged_reference(const std::vector<Stage>& stages, const std::vector<std::string>& given,
                           Edges edges) {
  Reference reference = graph_reference([stages, edges](const Call& call, const auto& visit) {
    const std::size_t members = call.inputs(call.schema().inputs.front().name).size();
    for (const Stage& stage : stages) {
      for (std::size_t member = 0; member < (stage.is_for_each_member ? members : 1); ++member) {
        GraphBuilder builder(call, member);
        stage.formula(builder);
        CallGraph graph = builder.finish();
        graph.edges = edges;
        graph.are_tiles_independent = stage.are_tiles_independent;
        visit(graph);
      }
    }
  });
  reference.given = given;
  return reference;
}

}  // namespace kernelgate::reference
