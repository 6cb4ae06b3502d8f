// Operators that Python defines, and traces further as their cases need.
#include "kernelgate/error.h"
#include "python/core/bindings.h"
#include "verify/files/definition_file.h"

namespace kernelgate::python {
namespace {

using reference::Tables;

verify::Definition::Tracer tracer_of(const nb::callable& trace) {
  return [trace](const verify::Variant& variant, const verify::Sizes& sizes,
                 verify::DefinitionRecord& record) {
    try {
      auto [json, tables] = nb::cast<std::pair<std::string, Tables>>(
          trace(name_of(variant.dtype), variant.attributes, variant.absent, sizes));
      record.traces.push_back(verify::parse_trace(json));
      record.tables.merge(tables);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      throw Error(nb::str(error.value()).c_str());
    }
  };
}

verify::Operator define(const std::string& json, const Tables& examples,
                        const nb::callable& trace) {
  verify::DefinitionRecord record = verify::parse_definition(json);
  for (verify::Argument& input : record.signature.inputs) {
    if (examples.contains(input.name)) input.example = examples.at(input.name);
  }
  return defined_operator(
      std::make_shared<verify::Definition>(std::move(record), tracer_of(trace)));
}

void save_definition(const verify::Operator& op, const std::vector<std::string>& names,
                     const nb::bytes& path) {
  std::vector<DType> dtypes(names.size());
  std::ranges::transform(names, dtypes.begin(), parse_dtype);
  write_definition_file(op, dtypes, string_of(path));
}

}  // namespace

void bind_definitions(nb::module_& module) {
  module.def("define", define);
  module.def("save_definition", save_definition);
}

}  // namespace kernelgate::python
