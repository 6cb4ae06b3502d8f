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

ArgumentError refusal_of(std::string_view op, const Variant& variant, const Sizes& sizes,
                         const Error& cause) {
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
  return {op, "the definition", fmt::format("cannot serve {}: {}", listed(parts), cause.what())};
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

reference::Tables inputs_of(const Call& call) {
  reference::Tables tensors;
  for (const InputSpec& input : call.schema().inputs) {
    if (call.has_input(input.name)) tensors[std::string(input.name)] = call.input(input.name);
  }
  return tensors;
}

}  // namespace

Cost cost_of(const Plan& plan, DType storage) {
  // Eigen does about so many of a product's operations in the time of one on bounded values.
  constexpr double kProductSpeed = 32;
  Cost cost{.operations = plan.operations - plan.product_operations * (1 - 1 / kProductSpeed),
            .reference_bytes = reference::bytes_to_evaluate(plan, storage),
            .flops = plan.operations};
  std::set<std::string_view> inputs;
  const auto add = [&cost](double& bytes, const TensorType& type) {
    bytes += static_cast<double>(type.bytes());
    cost.operations += static_cast<double>(type.shape.elements());
  };
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const reference::Node& node = plan.graph->nodes[index];
    // A case's graph has a node for each slice of a large input.
    if (node.is("table") || (node.is("input") && inputs.insert(node.name).second))
      add(cost.input_bytes, {node.dtype, Shape(plan.steps[index].extents)});
  }
  for (const reference::GraphOutput& output : plan.graph->outputs) {
    add(cost.output_bytes, plan.type_of(output));
  }
  cost.traffic_bytes = cost.input_bytes + cost.output_bytes;
  return cost;
}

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

template <class Ask>
auto Definition::asking(const Call& call, const Ask& ask) const {
  try {
    return ask(variant_of(call));
  } catch (const Error& error) {
    throw ArgumentError(record_.signature.name, "the definition",
                        std::string("refuses these inputs: ") + error.what());
  }
}

const Trace* Definition::trace_for(const Variant& variant, const Sizes& sizes) const {
  const auto holds = [&sizes](const Expression& condition) { return condition.value(sizes) != 0; };
  const auto found = std::ranges::find_if(record_.traces, [&](const Trace& trace) {
    return trace.variant == variant && std::ranges::all_of(trace.conditions, holds);
  });
  return found == record_.traces.end() ? nullptr : &*found;
}

Plan Definition::new_plan(const Variant& variant, const Sizes& sizes) const {
  if (case_tracer() != nullptr) return *case_tracer()->trace_ordinary(variant, sizes).plan;
  // The first of these may be the variant's first trace, at other sizes.
  for (int traces = 0; traces < 2 && source_.tracer && trace_for(variant, sizes) == nullptr;
       ++traces) {
    source_.tracer(variant, sizes, record_);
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
  std::shared_ptr<const Plan>& known = plans_[{variant, sizes}];
  try {
    if (!known) known = std::make_shared<Plan>(new_plan(variant, sizes));
  } catch (const Error& error) {
    throw refusal_of(record_.signature.name, variant, sizes, error);
  }
  return known;
}

reference::Tables Definition::draw(const Call& call, const Sizes& sizes, std::uint64_t key) const {
  return asking(call,
                [&](const Variant& variant) { return case_tracer()->draw(variant, sizes, key); });
}

std::string Definition::digest(const Call& call, const Sizes& sizes) const {
  if (case_tracer() != nullptr) return case_tracer()->digest;
  const std::lock_guard lock(mutex_);
  plan(call, sizes);
  const Variant variant = variant_of(call);
  std::string& known = digests_[variant];
  if (known.empty())
    known = digest_of(record_, *std::ranges::find(record_.traces, variant, &Trace::variant));
  return known;
}

CaseGraph Definition::graph_of(const Call& call) const {
  if (case_tracer() == nullptr) return {plan(call, record_.signature.sizes_implied_by(call))};
  reference::Tables tensors = inputs_of(call);
  for (const std::string& name : case_tracer()->followed) {
    if (call.has_output(name)) tensors[name] = call.output(name);
  }
  return asking(call,
                [&](const Variant& variant) { return case_tracer()->trace(variant, tensors); });
}

reference::CallGraph Definition::bind(const Call& call) const {
  const auto graph = std::make_shared<const CaseGraph>(graph_of(call));
  const auto leaves = [this, &call, graph](const reference::Node& node) -> const Tensor& {
    if (node.is("input") && call.has_input(node.name)) return call.input(node.name);
    const reference::Tables& tables = case_tracer() != nullptr ? graph->tables : record_.tables;
    const auto table = tables.find(node.name);
    if (table == tables.end()) throw Error("there is no tensor " + in_quotes(node.name));
    return table->second;
  };
  return {graph->plan, leaves, record_.allow};
}

reference::Tables Definition::unused_elements(const Call& call) const {
  if (!source_.find_unused) return {};
  return asking(
      call, [&](const Variant& variant) { return source_.find_unused(variant, inputs_of(call)); });
}

DefinitionRecord Definition::record_for(const Call& call) const {
  const CaseGraph graph = graph_of(call);
  DefinitionRecord record{record_.signature,
                          record_.allow,
                          case_tracer() != nullptr ? graph.tables : record_.tables,
                          {{variant_of(call), {}, *graph.plan->graph}}};
  Signature& signature = record.signature;
  signature.dimensions.clear();
  signature.invariant.clear();
  signature.is_drawn = false;
  for (Argument& input : signature.inputs) {
    input = {.name = input.name,
             .dtype = input.dtype,
             .is_optional = input.is_optional,
             .is_inferred = input.is_inferred};
    if (!call.has_input(input.name)) continue;
    for (const std::int64_t extent : call.input(input.name).shape().extents()) {
      input.axes.emplace_back(std::to_string(extent));
    }
  }
  return record;
}

Operator defined_operator(const std::shared_ptr<const Definition>& definition) {
  Signature signature = definition->record().signature;
  signature.infer = [definition](const Call& call, const Sizes& sizes, std::string_view argument) {
    const bool reads_values = definition->case_tracer() != nullptr;
    return type_in(
        *(reads_values ? definition->graph_of(call).plan : definition->plan(call, sizes)),
        argument);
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
    definition->graph_of(call);
  };
  if (const CaseTracer* tracer = definition->case_tracer()) {
    op.reference.given = tracer->followed;
    op.cost = [tracer, name = std::string(op.name())](const Sizes& sizes, DType storage) {
      try {
        return tracer->cost(sizes, storage);
      } catch (const Error& error) {
        throw refusal_of(name, {storage}, sizes, error);
      }
    };
    return op;
  }
  op.cost = [bare = std::make_shared<Operator>(op)](const Sizes& sizes, DType storage) {
    const CaseInputs outline = placeholder_inputs(ordinary_case(*bare, storage, {}));
    return cost_of(*bare->definition->plan(outline.call(), sizes), storage);
  };
  return op;
}

}  // namespace kernelgate::verify
