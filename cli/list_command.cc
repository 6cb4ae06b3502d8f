#include "cli/commands.h"
#include "reports/render/table.h"
#include "text/text.h"
#include "verify/model/signature.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::cli {
namespace {

template <class Spec>
std::string marked(const Spec& spec) {
  constexpr std::array kMarks{"", "?", "[]"};
  return std::string(spec.name) + kMarks.at(static_cast<std::size_t>(spec.presence));
}

/// Shows the types and shapes of an ordinary case, which the author of a plug-in needs.
void print_tensors(std::ostream& out, const verify::Operator& op) {
  const verify::Case example =
      sweep(op, op.schema->dtypes.front(), {verify::Profile::smoke}).cases.back();
  const verify::CaseInputs inputs =
      placeholder_inputs(ordinary_case(op, example.dtype, example.shape));
  const verify::Sizes sizes = op.dimensions->sizes_for(example.shape, inputs.call());
  out << "  in " << example.stem() << ":\n";
  for (const auto* arguments : {&op.signature->inputs, &op.signature->outputs}) {
    for (const verify::Argument& argument : *arguments) {
      const auto type = op.signature->type_of(argument, inputs.call(), sizes);
      if (!type) continue;
      out << "    " << argument.name << ": " << name_of(type->dtype) << ' '
          << to_string(type->shape) << '\n';
    }
  }
}

void print_arguments(std::ostream& out, const verify::Operator& op) {
  const Schema& schema = *op.schema;
  const auto with_default = [&schema](const AttributeSpec& spec) {
    std::string text(spec.name);
    if (spec.default_value)
      text.append("=").append(schema.format_attribute(spec.name, *spec.default_value));
    return text;
  };
  out << schema.name << "\n  inputs:     " << listed(schema.inputs, marked<InputSpec>)
      << "\n  attributes: " << listed(schema.attributes, with_default)
      << "\n  outputs:    " << listed(schema.outputs, marked<OutputSpec>)
      << "\n  dimensions: " << op.dimensions->describe() << '\n';
  if (op.signature) print_tensors(out, op);
}

}  // namespace

ExitStatus list_command(const Invocation& call) {
  std::ostream& out = call.console.out;
  const auto [operators, dtypes, listed_backends] =
      engine::list_kernels(call.request.options, call.environment);
  if (call.request.show_arguments) {
    for (const verify::Operator* op : operators) {
      print_arguments(out, *op);
    }
    out << "\n? is optional, and [] a list.\n";
    return kPassed;
  }

  reports::Table kernels{{"operator"}};
  reports::Table backends{{"backend", "device", "level", "status"}};
  for (const verify::Operator* op : operators) {
    kernels.push_back({std::string(op->name())});
  }
  for (const auto& [backend, level] : listed_backends) {
    const std::string reason = backend->unavailable_reason();
    const std::string hardware = backend->hardware().empty() ? "" : ", " + backend->hardware();
    backends.push_back({backend->name(), std::string(name_of(backend->traits().device)),
                        std::string(name_of(level)),
                        reason.empty() ? "available: " + backend->traits().description + hardware
                                       : "unavailable: " + reason});
    kernels[0].push_back(backend->name());
    for (std::size_t row = 0; row < operators.size(); ++row) {
      std::string types;
      for (const DType dtype : dtypes[row]) {
        if (backend->supports(*operators[row]->schema, dtype))
          types.append(name_of(dtype)).append(" ");
      }
      kernels[row + 1].push_back(types.empty() ? "-" : types);
    }
  }
  reports::print_table(out, kernels, kernels[0].size());
  out << '\n';
  reports::print_table(out, backends, backends[0].size());
  out << "\nSIMD targets on this CPU: " << listed(simd_targets()) << '\n';
  return kPassed;
}

}  // namespace kernelgate::cli
