#include "verify/problem.h"

#include <algorithm>

#include "kernels/core/validator.h"

namespace kernelgate::verify {

Call Problem::call(const Tensors& others, Tensors& outputs) const {
  Call result(*schema);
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

Call Problem::call(Tensors& outputs) const {
  return call(inputs, outputs);
}

Call Problem::call() const {
  Tensors none;
  return call(none);
}

std::int64_t Problem::elements() const {
  std::int64_t count = 0;
  for (const Tensor& tensor : call().inputs(schema->inputs.front().name)) {
    count += tensor.elements();
  }
  return count;
}

Shape Problem::shape() const {
  const std::span<const Tensor> main = call().inputs(schema->inputs.front().name);
  if (main.empty()) return {0};
  return std::ranges::max_element(main, {}, &Tensor::elements)->shape();
}

Tensors Problem::make_outputs(
    const std::function<Tensor(const OutputSpec&, std::size_t, const TensorType&)>& make) const {
  const Call bare = call();
  const Validator validator(bare);
  validator.check_inputs();
  Tensors outputs;
  for (std::size_t output = 0; output < schema->outputs.size(); ++output) {
    const OutputSpec& spec = schema->outputs[output];
    if (left_out.contains(spec.name)) continue;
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

Tensors Problem::make_outputs() const {
  return make_outputs([](const OutputSpec& /*spec*/, std::size_t /*member*/,
                         const TensorType& type) { return Tensor(type.dtype, type.shape); });
}

}  // namespace kernelgate::verify
