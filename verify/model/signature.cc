#include "verify/model/signature.h"

#include <set>

#include "kernels/core/validator.h"
#include "text/text.h"

namespace kernelgate::verify {
namespace {

/// A Schema's hooks are plain functions, which find the signature through the call's schema.
struct SignatureSchema : Schema {
  std::shared_ptr<const Signature> signature;
};

const Signature& signature_of(const Call& call) {
  return *static_cast<const SignatureSchema&>(call.schema()).signature;
}

template <std::size_t kOutput>
std::optional<TensorType> infer_output(const Call& call) {
  const Signature& signature = signature_of(call);
  return signature.outputs[kOutput].type_for(signature.sizes_of(call), call.dtype());
}

/// As many as a Call has room for.
constexpr std::size_t kMostArguments = 12;
constexpr auto kInferOutput = []<std::size_t... kOutputs>(std::index_sequence<kOutputs...>) {
  return std::array{&infer_output<kOutputs>...};
}(std::make_index_sequence<kMostArguments>());

/// Why the signature does not hold together; empty if it does.
std::string flaw_in(const Signature& signature) {
  const auto& [name, dimensions, inputs, outputs, attributes] = signature;
  if (inputs.empty() || outputs.empty() || inputs.front().dtype) {
    return "it needs an output, and a first input of the storage type";
  }
  if (std::max({inputs.size(), outputs.size(), attributes.size()}) > kMostArguments ||
      dimensions.empty() || dimensions.size() > Shape::kMaxRank) {
    return "it may have " + std::to_string(kMostArguments) + " arguments of each kind, and 1 to " +
           std::to_string(Shape::kMaxRank) + " dimensions";
  }
  std::set<std::string> input_axes;
  for (const Argument& input : inputs) {
    input_axes.insert(input.axes.begin(), input.axes.end());
  }
  for (const Dimension& dimension : dimensions) {
    if (!input_axes.contains(dimension.name)) return "no input has dimension " + dimension.name;
    if (dimension.least < 0 || dimension.multiple_of < 1) return dimension.name + " has no sizes";
  }
  std::set<std::string> names;
  for (const auto* arguments : {&inputs, &outputs}) {
    for (const Argument& argument : *arguments) {
      if (!names.insert(argument.name).second) return "two arguments are called " + argument.name;
      std::vector<std::string> used = argument.axes;
      if (!argument.index_into.empty()) used.push_back(argument.index_into);
      for (const std::string& axis : used) {
        if (std::ranges::count(dimensions, axis, &Dimension::name) == 1) continue;
        return argument.name + " needs one dimension called " + axis;
      }
    }
  }
  return {};
}

}  // namespace

TensorType Argument::type_for(const Sizes& sizes, DType storage) const {
  std::vector<std::int64_t> extents(axes.size());
  std::ranges::transform(axes, extents.begin(),
                         [&sizes](const std::string& axis) { return sizes.at(axis); });
  return {dtype.value_or(storage), Shape(extents)};
}

Sizes Signature::sizes_of(const Call& call) const {
  Sizes sizes;
  for (const Argument& input : inputs) {
    const Tensor& tensor = call.input(input.name);
    if (tensor.shape().rank() != input.axes.size()) {
      throw ArgumentError(
          name, input.name,
          must_be("[" + listed(input.axes) + "]", "of shape " + to_string(tensor.shape())));
    }
    for (std::size_t axis = 0; axis < input.axes.size(); ++axis) {
      sizes.try_emplace(input.axes[axis], tensor.shape()[axis]);
    }
    const TensorType expected = input.type_for(sizes, call.dtype());
    if (tensor.dtype() != expected.dtype) {
      throw ArgumentError(name, input.name,
                          must_be(name_of(expected.dtype), name_of(tensor.dtype())));
    }
    require_shape(call, input.name, expected.shape);
  }
  for (const Dimension& dimension : dimensions) {
    dimension.require(name, sizes.at(dimension.name));
  }
  return sizes;
}

void Dimension::require(std::string_view op, std::int64_t size) const {
  if (size == rounded_up(size)) return;
  throw ArgumentError(op, name,
                      must_be(size < least ? "at least " + std::to_string(least)
                                           : "a multiple of " + std::to_string(multiple_of),
                              std::to_string(size)));
}

std::shared_ptr<const Schema> schema_of(std::shared_ptr<const Signature> signature) {
  if (const std::string flaw = flaw_in(*signature); !flaw.empty()) {
    throw Error("cannot define " + signature->name + ": " + flaw);
  }
  auto schema = std::make_shared<SignatureSchema>();
  schema->name = signature->name;
  for (const Argument& input : signature->inputs) {
    schema->inputs.push_back({input.name, input.dtype ? TypeRule::any : TypeRule::storage});
  }
  for (const Argument& output : signature->outputs) {
    schema->outputs.push_back({.name = output.name, .infer = kInferOutput[schema->outputs.size()]});
  }
  for (const auto& [name, value] : signature->attributes) {
    schema->attributes.push_back(
        {name, value.is_integer() ? AttributeKind::integer : AttributeKind::real, value});
  }
  schema->check = [](const Call& call) { signature_of(call).sizes_of(call); };
  schema->signature = std::move(signature);
  return schema;
}

}  // namespace kernelgate::verify
