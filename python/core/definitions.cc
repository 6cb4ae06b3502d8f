// Operators that Python defines, and traces further as their cases need.
#include "kernelgate/error.h"
#include "python/core/bindings.h"
#include "reference/graph/reach.h"
#include "verify/files/definition_file.h"

namespace kernelgate::python {
namespace {

using reference::Tables;
using verify::CaseGraph;
using verify::Sizes;
using verify::Variant;

/// Calls a method of a tracer, with the variant's parts first. An exception becomes an Error.
template <class Result, class... Arguments>
Result ask(nb::handle tracer, const char* method, const Variant& variant,
           const Arguments&... arguments) {
  try {
    const nb::object in_python =
        tracer.attr("variant")(name_of(variant.dtype), variant.attributes, variant.absent);
    return nb::cast<Result>(
        tracer.attr(method)(in_python, nb::cast(arguments, nb::rv_policy::copy)...));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw Error(nb::str(error.value()).c_str());
  }
}

class PythonCaseTracer final : public verify::CaseTracer {
 public:
  explicit PythonCaseTracer(nb::object tracer) : tracer_(std::move(tracer)) {
    usual_size = nb::cast<std::int64_t>(tracer_.attr("usual_size"));
    recorded_sizes = nb::cast<std::vector<std::int64_t>>(tracer_.attr("recorded_sizes"));
    followed = nb::cast<std::vector<std::string>>(tracer_.attr("followed"));
    digest = nb::cast<std::string>(tracer_.attr("digest"));
  }

  CaseGraph trace(const Variant& variant, const Tables& tensors) const override {
    return ask<CaseGraph>(tracer_, "graph_of", variant, tensors);
  }
  CaseGraph trace_ordinary(const Variant& variant, const Sizes& sizes) const override {
    return ask<CaseGraph>(tracer_, "ordinary_graph", variant, sizes);
  }
  verify::Cost cost(const Sizes& sizes, DType storage) const override {
    const auto parts = ask<std::vector<double>>(tracer_, "estimate", {storage}, sizes);
    return {parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]};
  }
  Tables draw(const Variant& variant, const Sizes& sizes, std::uint64_t key) const override {
    return ask<Tables>(tracer_, "draw", variant, sizes, key);
  }

 private:
  nb::object tracer_;
};

verify::Operator define(const std::string& json, const Tables& examples, const nb::object& tracer) {
  verify::DefinitionRecord record = verify::parse_definition(json);
  for (verify::Argument& input : record.signature.inputs) {
    if (examples.contains(input.name)) input.example = examples.at(input.name);
  }
  verify::Definition::Source source;
  source.find_unused = [tracer](const Variant& variant, const Tables& tensors) {
    return ask<Tables>(tracer, "unused_elements", variant, tensors);
  };
  if (nb::cast<bool>(tracer.attr("is_per_case"))) {
    source.case_tracer = std::make_shared<PythonCaseTracer>(tracer);
  } else {
    source.tracer = [tracer](const Variant& variant, const Sizes& sizes,
                             verify::DefinitionRecord& into) {
      auto [text, tables] = ask<std::pair<std::string, Tables>>(tracer, "next", variant, sizes);
      into.traces.push_back(verify::parse_trace(text));
      into.tables.merge(tables);
    };
  }
  return defined_operator(
      std::make_shared<verify::Definition>(std::move(record), std::move(source)));
}

void save_definition(const verify::Operator& op, const std::vector<std::string>& names,
                     const nb::bytes& path) {
  std::vector<DType> dtypes(names.size());
  std::ranges::transform(names, dtypes.begin(), parse_dtype);
  write_definition_file(op, dtypes, string_of(path));
}

void make_case_graph(CaseGraph* self, const std::string& json, Tables tables,
                     std::vector<std::string> steering) {
  auto graph = std::make_shared<reference::Graph>(verify::parse_trace(json).graph);
  new (self) CaseGraph{std::make_shared<reference::Plan>(std::move(graph), Sizes()),
                       std::move(tables), std::move(steering)};
}

/// In the order of Cost's members.
std::vector<double> cost_parts(const CaseGraph& self, std::string_view storage) {
  const auto [traffic, operations, inputs, outputs, reference, flops] =
      verify::cost_of(*self.plan, parse_dtype(storage));
  return {traffic, operations, inputs, outputs, reference, flops};
}

std::map<std::string, std::pair<Tensor, Tensor>> evaluate(const CaseGraph& self,
                                                          const Tables& inputs,
                                                          std::string_view storage,
                                                          const std::vector<std::string>& allowed,
                                                          bool may_sample) {
  reference::CallGraph graph{self.plan, [&](const reference::Node& node) -> const Tensor& {
                               return (node.is("input") ? inputs : self.tables).at(node.name);
                             }};
  for (const std::string& name : allowed) {
    const auto* found = std::ranges::find(reference::kAllowNames, name);
    graph.allow.push_back(static_cast<reference::Allow>(found - reference::kAllowNames.begin()));
  }
  std::map<std::string, std::pair<Tensor, Tensor>> results;
  for (const auto& [name, result] : values_with_reach(graph, parse_dtype(storage), may_sample)) {
    results[name] = {result.values, result.reach};
  }
  return results;
}

}  // namespace

void bind_definitions(nb::module_& module) {
  module.def("define", define);
  module.def("save_definition", save_definition);
  nb::class_<CaseGraph>(module, "CaseGraph")
      .def("__init__", make_case_graph)
      .def("cost", cost_parts)
      .def("evaluate", evaluate);
}

}  // namespace kernelgate::python
