#include "kernelgate/call.h"

#include "kernelgate/error.h"
#include "kernels/core/validator.h"

namespace kernelgate {

Call::Call(const Schema& schema) : schema_(&schema) {
  if (schema.inputs.empty() || schema.inputs.size() > kMaxArguments ||
      schema.outputs.size() > kMaxArguments || schema.attributes.size() > kMaxArguments) {
    throw Error(std::string(schema.name) + ": a schema needs an input, and at most " +
                std::to_string(kMaxArguments) + " arguments of each kind");
  }
}

DType Call::dtype() const {
  if (!inputs_[0].empty()) return inputs_[0].front().dtype();
  // An empty list has no type of its own, so the first input of the compute type stands in.
  for (std::size_t index = 1; index < schema_->inputs.size(); ++index) {
    if (schema_->inputs[index].type == TypeRule::compute && !inputs_[index].empty()) {
      return compute_type(inputs_[index].front().dtype());
    }
  }
  return DType::f32;
}

Scalar Call::attribute(std::size_t index) const {
  const AttributeSpec& spec = schema_->attributes[index];
  const std::optional<Scalar>& value = attributes_[index] ? attributes_[index] : spec.default_value;
  if (!value) throw ArgumentError(schema_->name, spec.name, "is required");
  return *value;
}

double Call::rounded(std::size_t index) const {
  const bool wide = dtype() == DType::f64 && schema_->attributes[index].kind == AttributeKind::real;
  return wide ? attribute(index).as<double>() : attribute(index).as<float>();
}

void Call::check_inputs() const {
  Validator(*this).check_inputs();
}

std::optional<TensorType> Call::infer_output(std::string_view name, std::size_t member) const {
  const Validator validator(*this);
  validator.check_inputs();
  return validator.output_type(schema_->output_index(name), member);
}

}  // namespace kernelgate
