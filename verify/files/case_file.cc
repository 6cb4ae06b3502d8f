#include "verify/files/case_file.h"

#include "kernels/core/validator.h"
#include "text/text.h"
#include "verify/files/definition_file.h"
#include "verify/files/safetensors.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {
namespace {

/// A file is one case and not thousands, so it can afford the precise reference for longer.
constexpr double kPreciseOperations = 65536;

/// Reads the tensors of these arguments, and takes their names out of `unread`.
template <class Spec>
Tensors read_arguments(SafetensorsReader& reader, const std::vector<Spec>& specs,
                       std::set<std::string>& unread) {
  Tensors tensors;
  for (const Spec& spec : specs) {
    for (std::size_t member = 0; unread.erase(member_name(spec, member)) != 0; ++member) {
      tensors[std::string(spec.name)].push_back(reader.read(member_name(spec, member)));
    }
  }
  return tensors;
}

template <class Spec>
std::string expected_names(const std::vector<Spec>& specs) {
  return listed(specs, [](const Spec& spec) {
    return member_name(spec, 0) + (spec.presence == Presence::list ? " and on" : "");
  });
}

template <class Spec>
void name_tensors(const std::vector<Spec>& specs, const Tensors& tensors,
                  std::map<std::string, Tensor>& named) {
  for (const Spec& spec : specs) {
    const auto list = tensors.find(spec.name);
    for (std::size_t member = 0; list != tensors.end() && member < list->second.size(); ++member) {
      named[member_name(spec, member)] = list->second[member];
    }
  }
}

// A case of an operator that is traced for each case carries its graph, and a fingerprint of each
// input that the graph depends on. No attribute can have these names.
constexpr const char* kDefinitionKey = "kernelgate.definition";
constexpr const char* kSteeringKey = "kernelgate.steering";

std::string steering_text(const CaseInputs& inputs, const std::string& name) {
  const auto found = inputs.tensors.find(name);
  return name + (found == inputs.tensors.end() ? "" : fingerprint(found->second));
}

/// Null if the file has none, or if Python's own definition is at hand.
std::shared_ptr<const Operator> embedded_operator(const Operators& operators, Metadata& metadata) {
  const auto json = metadata.extract(kDefinitionKey);
  const auto is_its = [&](const auto& op) {
    return op->name() == metadata.at("op") && is_traced_per_case(*op);
  };
  if (!json || std::ranges::any_of(operators, is_its)) return nullptr;
  return std::make_shared<Operator>(
      defined_operator(std::make_shared<Definition>(parse_definition(json.mapped()))));
}

void require_same_steering(const CaseInputs& inputs, std::string_view recorded) {
  for (const std::string_view entry : split(recorded, ", ")) {
    const std::string name(entry.substr(0, entry.find('@')));
    if (entry == steering_text(inputs, name)) continue;
    throw ArgumentError(
        inputs.schema().name, name,
        "has changed since the file's graph was traced on its values; save the case again");
  }
}

CaseFile read_contents(const Operators& operators, SafetensorsReader& reader) {
  Metadata metadata = reader.metadata();
  if (!metadata.contains("op")) {
    throw Error(
        "it is not a case file: its __metadata__ has no 'op'. For plain tensors use --input");
  }
  const std::shared_ptr<const Operator> embedded = embedded_operator(operators, metadata);
  const Operator& op = embedded ? *embedded : operators.named(metadata.at("op"));
  metadata.erase("op");
  const auto steering = metadata.extract(kSteeringKey);
  const Schema& schema = *op.schema;
  if (metadata.erase("defined") != 0 && !op.definition) {
    throw Error("its " + std::string(schema.name) +
                " is a user's operator, not the built-in one. It needs its definition: --operator "
                "FILE, or kernelgate.define in Python");
  }
  // Frameworks add this to what they save.
  metadata.erase("format");

  CaseFile contents{
      .inputs = {.op = &op, .precise_operations = kPreciseOperations, .embedded_op = embedded}};
  if (const auto switches = metadata.extract("switches")) {
    for (const std::string_view name : split(switches.mapped(), ",")) {
      if (contents.inputs.apply_switch(trimmed(name))) continue;
      throw Error(std::string(schema.name) + " has no switch " + in_quotes(name));
    }
  }
  for (const auto& [name, text] : metadata) {
    contents.inputs.attributes[name] = schema.parse_attribute(name, text);
  }
  const std::vector<std::string> names = reader.names();
  std::set<std::string> unread(names.begin(), names.end());
  contents.inputs.tensors = read_arguments(reader, schema.inputs, unread);
  contents.outputs = read_arguments(reader, schema.outputs, unread);
  if (!unread.empty()) {
    throw ArgumentError(schema.name, *unread.begin(),
                        "is not one of its inputs (" + expected_names(schema.inputs) +
                            ") or outputs (" + expected_names(schema.outputs) + ")");
  }
  if (embedded && steering) require_same_steering(contents.inputs, steering.mapped());
  contents.inputs.check_inputs();
  return contents;
}

}  // namespace

CaseFile read_case_file(const Operators& operators, const std::filesystem::path& path) {
  return about_file(path, [&] {
    BinaryFile file(path);
    SafetensorsReader reader(file);
    return read_contents(operators, reader);
  });
}

void write_case_file(const CaseFile& contents, const std::filesystem::path& path) {
  const Schema& schema = contents.inputs.schema();
  Metadata metadata{{"op", std::string(schema.name)}};
  if (contents.inputs.op->definition) metadata["defined"] = "true";
  if (contents.inputs.embedded_op || is_traced_per_case(*contents.inputs.op)) {
    const Definition& definition = *contents.inputs.op->definition;
    const Call call = contents.inputs.call();
    metadata[kDefinitionKey] = json_of(definition.record_for(call));
    if (const auto steering = definition.graph_of(call).steering; !steering.empty())
      metadata[kSteeringKey] = listed(
          steering, [&](const std::string& name) { return steering_text(contents.inputs, name); });
  }
  for (const auto& [name, value] : contents.inputs.attributes) {
    metadata[name] = schema.format_attribute(name, value);
  }
  if (const auto switches = contents.inputs.switches(); !switches.empty()) {
    metadata["switches"] = listed(switches);
  }
  std::map<std::string, Tensor> named;
  name_tensors(schema.inputs, contents.inputs.tensors, named);
  name_tensors(schema.outputs, contents.outputs, named);
  write_safetensors(path, metadata, named);
}

}  // namespace kernelgate::verify
