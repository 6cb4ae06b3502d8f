#include "engine/definitions.h"

#include "text/text.h"
#include "verify/files/definition_file.h"
#include "verify/selftest/borrowed_kernels.h"

namespace kernelgate::engine {

void adopt_definitions(Options& options, RunEnvironment& environment) {
  verify::Operators& operators = environment.operators;
  std::vector<std::string> names;
  for (const std::string& path : options.definitions) {
    verify::Operator op = verify::read_definition_file(path);
    const auto is_same = [&op](const std::string& name) { return same_name(name, op.name()); };
    if (std::ranges::any_of(names, is_same))
      throw Error(path + ": an earlier --operator also defines " + std::string(op.name()));
    names.emplace_back(op.name());
    for (const auto& known : operators) {
      if (is_same(std::string(known->name()))) verify::borrow_selftest_kernels(*known, op);
    }
    respell_arguments(options, *op.schema);
    operators.put(std::move(op));
  }
  if (options.operators.empty()) options.operators = names;
}

void respell_arguments(Options& options, const Schema& schema) {
  for (const AttributeSpec& spec : schema.attributes) {
    for (const auto& [name, value] : verify::CaseOptions(options.attributes)) {
      if (!same_name(name, spec.name)) continue;
      options.attributes.erase(name);
      options.attributes[std::string(spec.name)] = value;
    }
  }
  for (const InputSpec& spec : schema.inputs) {
    for (InputFile& input : options.inputs) {
      if (same_name(input.name, spec.name)) input.name = spec.name;
    }
  }
}

}  // namespace kernelgate::engine
