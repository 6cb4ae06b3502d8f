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

DType Call::dtype_of_empty_list() const {
  // It has no type of its own, so the first input of the compute type stands in.
  for (std::size_t index = 1; index < schema_->inputs.size(); ++index) {
    if (schema_->inputs[index].type == TypeRule::compute && !inputs_[index].empty()) {
      return compute_type(inputs_[index].front().dtype());
    }
  }
  return DType::f32;
}

void Call::refuse_missing(std::size_t attribute) const {
  throw ArgumentError(schema_->name, schema_->attributes[attribute].name, "is required");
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
