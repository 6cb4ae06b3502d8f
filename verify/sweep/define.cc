#include "verify/sweep/define.h"

#include "verify/sweep/named_inputs.h"

namespace kernelgate::verify {
namespace {

double bytes_of(const std::vector<Argument>& arguments, const Sizes& sizes, DType storage) {
  double bytes = 0;
  for (const Argument& argument : arguments) {
    bytes += static_cast<double>(argument.type_for(sizes, storage).bytes());
  }
  return bytes;
}

std::vector<OptionChoices> axes_of(const Signature& signature) {
  std::vector<OptionChoices> axes;
  for (const auto& [name, values, kind] : signature.attributes) {
    OptionChoices& axis = axes.emplace_back(1);
    for (const std::string& value : std::span(values).subspan(1)) {
      axis.emplace_back(name).append("=").append(value);
    }
  }
  for (const Argument& input : signature.inputs) {
    if (input.is_optional && !input.is_inferred) axes.push_back({"", "no_" + input.name});
  }
  return axes;
}

}  // namespace

Operator define_operator(Signature signature, reference::Reference reference,
                         std::function<double(const Sizes&)> operations) {
  const auto shared = std::make_shared<const Signature>(std::move(signature));
  Operator op{.schema = schema_of(shared),
              .dimensions = named_dimensions(shared),
              .reference = std::move(reference),
              .signature = shared};
  op.cost = [shared, operations = std::move(operations)](const Sizes& sizes, DType storage) {
    const double inputs = bytes_of(shared->inputs, sizes, storage);
    const double outputs = bytes_of(shared->outputs, sizes, storage);
    return Cost{inputs + outputs, operations(sizes), inputs, outputs};
  };
  op.check_values = [shared](const Call& call) { check_ranges(*shared, call); };
  op.cases.switches = data_switches(*shared);
  op.cases.axes = in_every_type(axes_of(*shared));
  op.cases.make_inputs = [shared](InputMaker& make) { make_named_inputs(*shared, make); };
  for (const Attribute& attribute : shared->attributes) {
    if (attribute.kind == AttributeKind::real) op.cases.factors.push_back(attribute.name);
  }
  return op;
}

}  // namespace kernelgate::verify
