#include "verify/model/case_inputs.h"

#include <algorithm>

#include "kernels/core/validator.h"
#include "verify/model/definition.h"

namespace kernelgate::verify {
namespace {

constexpr std::array<std::pair<std::string_view, bool Placement::*>, 3> kPlacements{
    {{"in_place", &Placement::in_place},
     {"misaligned", &Placement::misaligned},
     {"streamed", &Placement::streamed}}};

constexpr std::string_view kWithoutAutograd = "without_autograd";
constexpr std::string_view kOverlappingCalls = "overlapping_calls";
constexpr std::string_view kBackwardTwice = "backward_twice";
constexpr std::string_view kRandomData = "random_data";
constexpr std::string_view kPatternedData = "patterned_data";

std::string frozen_switch(const std::string& input) {
  return input + "_frozen";
}

bool apply_manner_switch(std::string_view name, const Operator& op, Manner& manner) {
  if (name == kWithoutAutograd) return manner.without_autograd = true;
  if (name == kOverlappingCalls) return manner.overlapping_calls = true;
  if (name == kBackwardTwice) return manner.backward_twice = true;
  for (const std::string& input : differentiated_inputs(op)) {
    if (name != frozen_switch(input)) continue;
    manner.frozen.insert(input);
    return true;
  }
  return false;
}

bool is_unwanted_gradient(const CaseInputs& inputs, std::string_view output) {
  return std::ranges::any_of(differentiated_inputs(*inputs.op), [&](const std::string& input) {
    return output == "d" + input &&
           (inputs.manner.without_autograd || inputs.manner.frozen.contains(input));
  });
}

bool apply_layout_switch(std::string_view name, const Schema& schema, Placement& placement) {
  bool is_known = false;
  for (std::size_t index = 0; index < kLayoutNames.size(); ++index) {
    if (!name.ends_with(kLayoutNames[index])) continue;
    const auto layout = static_cast<Layout>(index);
    for (const InputSpec& input : schema.inputs) {
      if (name != layout_switch(input.name, layout) && name != layout_switch(kAllInputs, layout))
        continue;
      placement.layouts[std::string(input.name)] = layout;
      is_known = true;
    }
  }
  return is_known;
}

/// A case file may say that any tensor is broadcast.
void require_repeated_values(const CaseInputs& inputs) {
  for (const auto& [name, layout] : inputs.placement.layouts) {
    if (!is_broadcast(layout) || !inputs.tensors.contains(name)) continue;
    for (const Tensor& tensor : inputs.tensors.at(name)) {
      if (same_bits(values_in(layout, tensor), tensor)) continue;
      throw ArgumentError(inputs.schema().name, name,
                          "does not repeat its values as " + layout_switch(name, layout) + " says");
    }
  }
}

}  // namespace

std::vector<std::string> differentiated_inputs(const Operator& op) {
  return op.signature ? op.signature->differentiated() : std::vector<std::string>();
}

std::vector<std::string> manner_switches(const Operator& op) {
  std::vector<std::string> switches{std::string(kOverlappingCalls)};
  const std::vector<std::string> inputs = differentiated_inputs(op);
  // With gradients, every case has a call without them.
  switches.emplace_back(inputs.empty() ? kWithoutAutograd : kBackwardTwice);
  if (inputs.size() > 1)
    std::ranges::transform(inputs, std::back_inserter(switches), frozen_switch);
  return switches;
}

bool CaseInputs::apply_switch(std::string_view name) {
  if (name == kRandomData && op->reference.is_graph) return is_data_random = true;
  if (name == kPatternedData && op->reference.is_graph) return is_data_patterned = true;
  for (const auto& [known, flag] : kPlacements) {
    if (name != known) continue;
    placement.*flag = true;
    return true;
  }
  for (const InputSpec& input : schema().inputs) {
    if (!input.may_be_on_host || name != on_host_switch(input)) continue;
    placement.on_host.emplace(input.name);
    return true;
  }
  for (const OutputSpec& output : schema().outputs) {
    if (output.presence != Presence::optional || name != "no_" + std::string(output.name)) continue;
    left_out.emplace(output.name);
    return true;
  }
  return apply_layout_switch(name, schema(), placement) || apply_manner_switch(name, *op, manner);
}

std::vector<std::string> CaseInputs::switches() const {
  std::vector<std::string> names;
  if (is_data_random) names.emplace_back(kRandomData);
  if (is_data_patterned) names.emplace_back(kPatternedData);
  for (const auto& [name, flag] : kPlacements) {
    if (placement.*flag) names.emplace_back(name);
  }
  for (const InputSpec& input : schema().inputs) {
    if (placement.on_host.contains(input.name)) names.push_back(on_host_switch(input));
  }
  for (const auto& [input, layout] : placement.layouts) {
    names.push_back(layout_switch(input, layout));
  }
  if (manner.without_autograd) names.emplace_back(kWithoutAutograd);
  if (manner.overlapping_calls) names.emplace_back(kOverlappingCalls);
  if (manner.backward_twice) names.emplace_back(kBackwardTwice);
  std::ranges::transform(manner.frozen, std::back_inserter(names), frozen_switch);
  for (const std::string& output : left_out) {
    names.push_back("no_" + output);
  }
  return names;
}

Call CaseInputs::call(const Tensors& others, Tensors& outputs) const {
  Call result(schema());
  for (const auto& [name, list] : others) {
    result.set_input(name, list);
  }
  for (const auto& [name, value] : attributes) {
    result.set_attribute(name, value);
  }
  for (auto& [name, list] : outputs) {
    result.set_output(name, list);
  }
  return result;
}

Call CaseInputs::call(Tensors& outputs) const {
  return call(tensors, outputs);
}

Call CaseInputs::call() const {
  Tensors none;
  return call(none);
}

void CaseInputs::check_inputs() const {
  const Call bare = call();
  bare.check_inputs();
  if (op->check_values) op->check_values(bare);
  require_repeated_values(*this);
}

Cost CaseInputs::cost() const {
  const Call bare = call();
  if (is_traced_per_case(*op)) return cost_of(*op->definition->graph_of(bare).plan, bare.dtype());
  return op->cost(op->dimensions->sizes_of(bare), bare.dtype());
}

Tensors CaseInputs::make_outputs(
    const std::function<Tensor(const OutputSpec&, std::size_t, const TensorType&)>& make) const {
  const Call bare = call();
  const Validator validator(bare);
  validator.check_inputs();
  Tensors outputs;
  for (std::size_t output = 0; output < schema().outputs.size(); ++output) {
    const OutputSpec& spec = schema().outputs[output];
    if (left_out.contains(spec.name) || is_unwanted_gradient(*this, spec.name)) continue;
    const std::size_t count =
        spec.presence == Presence::list ? bare.inputs(spec.replaces).size() : 1;
    for (std::size_t member = 0; member < count; ++member) {
      if (const auto type = validator.output_type(output, member)) {
        outputs[std::string(spec.name)].push_back(make(spec, member, *type));
      }
    }
  }
  return outputs;
}

Tensors CaseInputs::make_outputs() const {
  return make_outputs([](const OutputSpec& /*spec*/, std::size_t /*member*/,
                         const TensorType& type) { return Tensor(type.dtype, type.shape); });
}

Tensors CaseInputs::reference_outputs() const {
  Tensors outputs = make_outputs();
  const Call whole = call(outputs);
  reference::write_outputs(whole, op->reference.fast(whole.dtype()));
  return outputs;
}

}  // namespace kernelgate::verify
