#include "verify/model/definition.h"

#include <fmt/format.h>

#include "text/text.h"
#include "verify/files/definition_file.h"
#include "verify/sweep/define.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {
namespace {

using reference::Plan;

std::string spelled(const Variant& variant, const Sizes& sizes) {
  std::vector<std::string> parts{std::string(name_of(variant.dtype))};
  for (const auto& [name, size] : sizes) {
    parts.push_back(fmt::format("{}={}", name, size));
  }
  for (const auto& [name, value] : variant.attributes) {
    parts.push_back(fmt::format("{}={:.9g}", name, value));
  }
  for (const std::string& name : variant.absent) {
    parts.push_back("no " + name);
  }
  return listed(parts);
}

std::optional<TensorType> type_in(const Plan& plan, std::string_view argument) {
  for (const reference::GraphOutput& output : plan.graph->outputs) {
    if (output.name == argument) return plan.type_of(output);
  }
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const reference::Node& node = plan.graph->nodes[index];
    if (!node.is("input") || node.name != argument) continue;
    return TensorType{node.dtype, Shape(plan.steps[index].extents)};
  }
  return std::nullopt;
}

Cost cost_of(const Plan& plan, DType storage) {
  // Eigen does about so many of a product's operations in the time of one on bounded values.
  constexpr double kProductSpeed = 32;
  Cost cost{.operations = plan.operations - plan.product_operations * (1 - 1 / kProductSpeed),
            .reference_bytes = reference::bytes_to_evaluate(plan, storage),
            .flops = plan.operations};
  const auto add = [&cost](double& bytes, const TensorType& type) {
    bytes += static_cast<double>(type.bytes());
    cost.operations += static_cast<double>(type.shape.elements());
  };
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const reference::Node& node = plan.graph->nodes[index];
    if (node.is_tensor()) add(cost.input_bytes, {node.dtype, Shape(plan.steps[index].extents)});
  }
  for (const reference::GraphOutput& output : plan.graph->outputs) {
    add(cost.output_bytes, plan.type_of(output));
  }
  cost.traffic_bytes = cost.input_bytes + cost.output_bytes;
  return cost;
}

}  // namespace

Variant Definition::variant_of(const Call& call) const {
  Variant variant{call.dtype()};
  for (const auto& [name, values, kind] : record_.signature.attributes) {
    variant.attributes[name] =
        kind == AttributeKind::real ? call.real(name) : static_cast<double>(call.integer(name));
  }
  for (const Argument& input : record_.signature.inputs) {
    if (!input.is_inferred && !call.has_input(input.name)) variant.absent.push_back(input.name);
  }
  return variant;
}

const Trace* Definition::trace_for(const Variant& variant, const Sizes& sizes) const {
  const auto holds = [&sizes](const Expression& condition) { return condition.value(sizes) != 0; };
  const auto found = std::ranges::find_if(record_.traces, [&](const Trace& trace) {
    return trace.variant == variant && std::ranges::all_of(trace.conditions, holds);
  });
  return found == record_.traces.end() ? nullptr : &*found;
}

Plan Definition::new_plan(const Variant& variant, const Sizes& sizes) const {
  // The first of these may be the variant's first trace, at other sizes.
  for (int traces = 0; traces < 2 && tracer_ && trace_for(variant, sizes) == nullptr; ++traces) {
    tracer_(variant, sizes, record_);
  }
  const Trace* trace = trace_for(variant, sizes);
  if (trace == nullptr) {
    throw Error("it was saved without a graph for that. In define, dims= and attributes= add one");
  }
  return {std::make_shared<reference::Graph>(trace->graph), sizes};
}

std::shared_ptr<const Plan> Definition::plan(const Call& call, const Sizes& sizes) const {
  const std::lock_guard lock(mutex_);
  const Variant variant = variant_of(call);
  auto& [known, refusal] = plans_[{variant, sizes}];
  try {
    if (!known && refusal.empty()) known = std::make_shared<Plan>(new_plan(variant, sizes));
  } catch (const Error& error) {
    refusal = fmt::format("cannot serve {}: {}", spelled(variant, sizes), error.what());
  }
  if (!known) throw ArgumentError(record_.signature.name, "the definition", refusal);
  return known;
}

std::string Definition::digest(const Call& call, const Sizes& sizes) const {
  const std::lock_guard lock(mutex_);
  plan(call, sizes);
  const Variant variant = variant_of(call);
  std::string& known = digests_[variant];
  if (known.empty())
    known = digest_of(record_, *std::ranges::find(record_.traces, variant, &Trace::variant));
  return known;
}

reference::CallGraph Definition::bind(const Call& call) const {
  const auto leaves = [this, &call](const reference::Node& node) -> const Tensor& {
    if (node.is("input") && call.has_input(node.name)) return call.input(node.name);
    const auto table = record_.tables.find(node.name);
    if (table == record_.tables.end()) throw Error("there is no tensor " + in_quotes(node.name));
    return table->second;
  };
  return {plan(call, record_.signature.sizes_implied_by(call)), leaves, record_.allow};
}

Operator defined_operator(const std::shared_ptr<const Definition>& definition) {
  Signature signature = definition->record().signature;
  signature.infer = [definition](const Call& call, const Sizes& sizes, std::string_view argument) {
    return type_in(*definition->plan(call, sizes), argument);
  };
  Operator op =
      define_operator(std::move(signature),
                      reference::graph_reference([definition](const Call& call, const auto& visit) {
                        visit(definition->bind(call));
                      }));
  // Each value of a real attribute is a graph of its own.
  op.cases.factors.clear();
  op.definition = definition;
  // A call that no graph serves is the request's fault, and must not become the kernel's.
  op.check_values = [ranges = op.check_values, definition](const Call& call) {
    ranges(call);
    definition->plan(call, definition->record().signature.sizes_implied_by(call));
  };
  op.cost = [bare = std::make_shared<Operator>(op)](const Sizes& sizes, DType storage) {
    const CaseInputs outline = placeholder_inputs(ordinary_case(*bare, storage, {}));
    return cost_of(*bare->definition->plan(outline.call(), sizes), storage);
  };
  return op;
}

}  // namespace kernelgate::verify
