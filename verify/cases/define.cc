#include "verify/cases/define.h"

#include <fmt/format.h>

#include "kernelgate/error.h"
#include "verify/cases/input_maker.h"
#include "verify/model/named_dimensions.h"
#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

std::string data_switch(const Argument& input) {
  return "data_in_" + input.name;
}

/// For each floating-point input after the first, the switch that moves the data pattern to it.
std::vector<std::string> data_switches(const Signature& signature) {
  std::vector<std::string> switches;
  for (const Argument& input : std::span(signature.inputs).subspan(1)) {
    if (!input.dtype || is_float(*input.dtype)) switches.push_back(data_switch(input));
  }
  return switches;
}

void make_inputs(const Signature& signature, InputMaker& make) {
  const bool data_is_moved = std::ranges::any_of(
      signature.inputs, [&make](const Argument& input) { return make.has(data_switch(input)); });
  for (const Argument& input : signature.inputs) {
    const TensorType type = input.type_for(make.sizes(), make.storage());
    const bool takes_data =
        data_is_moved ? make.has(data_switch(input)) : &input == signature.inputs.data();
    make.custom(input.name, type.dtype, [&](std::uint64_t key) {
      if (!input.index_into.empty()) {
        return generate_indices(type, make.sizes().at(input.index_into), key);
      }
      const Runs rows{input.axes.empty() ? 1 : type.shape.extents().back()};
      return generate(type, takes_data ? make.pattern() : patterns_for(type.dtype).front(), rows,
                      key);
    });
  }
}

void check_indices(const Signature& signature, const Call& call) {
  const Sizes sizes = signature.sizes_of(call);
  for (const Argument& input : signature.inputs) {
    if (input.index_into.empty()) continue;
    const Tensor& tensor = call.input(input.name);
    const std::int64_t end = sizes.at(input.index_into);
    for (std::int64_t at = 0; at < tensor.elements(); ++at) {
      const auto index = static_cast<std::int64_t>(reference::read(tensor, at));
      if (index >= 0 && index < end) continue;
      throw ArgumentError(
          signature.name, input.name,
          fmt::format("has {} at element {}, and {} is {}", index, at, input.index_into, end));
    }
  }
}

double bytes_of(const std::vector<Argument>& arguments, const Sizes& sizes, DType storage) {
  double bytes = 0;
  for (const Argument& argument : arguments) {
    bytes += static_cast<double>(argument.type_for(sizes, storage).bytes());
  }
  return bytes;
}

}  // namespace

Operator define_operator(Signature signature, reference::Reference reference,
                         std::function<double(const Sizes&)> operations) {
  const auto shared = std::make_shared<const Signature>(std::move(signature));
  Operator op{.schema = schema_of(shared),
              .dimensions = named_dimensions(shared),
              .reference = std::move(reference)};
  op.cost = [shared, operations = std::move(operations)](const Sizes& sizes, DType storage) {
    const double inputs = bytes_of(shared->inputs, sizes, storage);
    const double outputs = bytes_of(shared->outputs, sizes, storage);
    return Cost{inputs + outputs, operations(sizes), inputs, outputs};
  };
  op.check_values = [shared](const Call& call) { check_indices(*shared, call); };
  op.cases.switches = data_switches(*shared);
  Axis data = op.cases.switches;
  data.insert(data.begin(), "");
  op.cases.axes = [data](DType /*dtype*/) { return std::vector<Axis>{data}; };
  op.cases.make_inputs = [shared](InputMaker& make) { make_inputs(*shared, make); };
  op.cases.studies = {&rounding_bias_study()};
  for (const auto& [name, value] : shared->attributes) {
    if (!value.is_integer()) op.cases.factors.push_back(name);
  }
  return op;
}

}  // namespace kernelgate::verify
