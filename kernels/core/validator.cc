#include "kernels/core/validator.h"

#include <cmath>

#include "kernelgate/error.h"
#include "text/text.h"

namespace kernelgate {
namespace {

std::string must_have_shape(const Shape& expected, const Shape& actual) {
  return "must have shape " + to_string(expected) + ", not " + to_string(actual);
}

bool is_scalar(const Shape& shape) {
  return shape.rank() <= 1 && shape.elements() == 1;
}

bool contains(const Range& range, double value) {
  return (value > range.low || (range.low_included && value == range.low)) &&
         (value < range.high || (range.high_included && value == range.high));
}

std::string describe(const Range& range) {
  if (std::isinf(range.low) && std::isinf(range.high)) return "finite";
  return (range.low_included ? "in [" : "in (") + shortest(range.low) + ", " +
         shortest(range.high) + (range.high_included ? "]" : ")");
}

void require_as_many(const Call& call, std::string_view list, std::size_t count,
                     std::string_view input) {
  const std::size_t expected = call.inputs(input).size();
  if (count == expected) return;
  throw ArgumentError(call.schema().name, list,
                      "must have as many tensors as " + std::string(input) + ", " +
                          std::to_string(expected) + ", not " + std::to_string(count));
}

Range range_of(const AttributeSpec& spec) {
  if (spec.kind == AttributeKind::boolean) return {0, true, 1, true};
  if (spec.kind != AttributeKind::choice) return spec.range;
  return {0, true, static_cast<double>(spec.choices.size() - 1), true};
}

}  // namespace

DType type_under(TypeRule rule, DType storage) {
  switch (rule) {
    case TypeRule::compute:
      return compute_type(storage);
    case TypeRule::boolean:
      return DType::boolean;
    case TypeRule::u8:
      return DType::u8;
    case TypeRule::i32:
      return DType::i32;
    case TypeRule::i64:
      return DType::i64;
    default:
      return storage;
  }
}

void require_shape(const Call& call, std::string_view input, const Shape& shape) {
  if (call.has_input(input) && call.input(input).shape() != shape) {
    throw ArgumentError(call.schema().name, input,
                        must_have_shape(shape, call.input(input).shape()));
  }
}

void Validator::check_inputs() const {
  for (std::size_t input = 0; input < schema_.inputs.size(); ++input) {
    const InputSpec& spec = schema_.inputs[input];
    const std::size_t count = call_.inputs_[input].size();
    if (count == 0 && spec.presence == Presence::required) refuse(spec, 0, "is required");
    if (count > 1 && spec.presence != Presence::list) refuse(spec, 0, "takes one tensor");
    if (spec.presence == Presence::list && spec.shape == ShapeRule::like_main &&
        (count > 0 || !spec.is_optional_list)) {
      require_as_many(call_, spec.name, count, schema_.inputs.front().name);
    }
    for (std::size_t member = 0; member < count; ++member) {
      check_input(input, member);
    }
  }
  for (std::size_t attribute = 0; attribute < schema_.attributes.size(); ++attribute) {
    const bool is_default =
        !call_.attributes_.has(attribute) && schema_.attributes[attribute].default_value;
    if (!is_default) check_attribute(attribute);
  }
  if (schema_.check != nullptr) schema_.check(call_);
}

void Validator::check_input(std::size_t input, std::size_t member) const {
  const InputSpec& spec = schema_.inputs[input];
  const Tensor& tensor = call_.inputs_[input][member];
  if (!tensor.defined()) refuse(spec, member, "is undefined");
  if (input == 0 && std::ranges::find(schema_.dtypes, dtype_) == schema_.dtypes.end()) {
    const std::string types = listed(schema_.dtypes, [](DType dtype) { return name_of(dtype); });
    refuse(spec, member, must_be("one of " + types, name_of(dtype_)));
  }

  const DType expected = type_under(spec.type, dtype_);
  const DType other = spec.type == TypeRule::storage_or_compute ? compute_type(dtype_) : expected;
  if (tensor.dtype() != expected && tensor.dtype() != other && spec.type != TypeRule::any) {
    std::string types(name_of(expected));
    if (other != expected) types.append(" or ").append(name_of(other));
    refuse(spec, member, must_be(types, name_of(tensor.dtype())));
  }

  if (spec.shape == ShapeRule::scalar && !is_scalar(tensor.shape())) {
    refuse(spec, member, must_have_shape({1}, tensor.shape()));
  }
  if (spec.shape == ShapeRule::like_main) {
    const Shape& main = call_.inputs_[0][member].shape();
    if (tensor.shape() != main) refuse(spec, member, must_have_shape(main, tensor.shape()));
  }
}

void Validator::check_attribute(std::size_t attribute) const {
  const AttributeSpec& spec = schema_.attributes[attribute];
  const Scalar& given = call_.attribute(attribute);
  const auto raw = given.as<double>();
  const auto refuse_value = [&](const std::string& expected, const std::string& remark = {}) {
    const std::string text =
        given.is_integer() ? std::to_string(given.as<std::int64_t>()) : shortest(raw);
    throw ArgumentError(schema_.name, spec.name, must_be(expected, text) + remark);
  };

  const bool real = spec.kind == AttributeKind::real || spec.kind == AttributeKind::real_f32;
  if (real && is_float(dtype_)) {
    const double rounded = call_.rounded(attribute);
    if (contains(spec.range, rounded)) return;
    const bool by_rounding = contains(spec.range, raw);
    refuse_value(describe(spec.range),
                 by_rounding ? ", which is " + shortest(rounded) + " in f32" : "");
  }
  if (!given.is_integer()) {
    if (!(std::abs(raw) < 0x1p63)) refuse_value("within the range of a 64-bit integer");
    if (!real && std::trunc(raw) != raw) refuse_value("an integer");
  }
  if (!contains(range_of(spec), raw)) refuse_value(describe(range_of(spec)));
}

std::optional<TensorType> Validator::output_type(std::size_t output, std::size_t member) const {
  const OutputSpec& spec = schema_.outputs[output];
  if (spec.infer != nullptr) return spec.infer(call_);
  const std::size_t input = schema_.input_index(spec.replaces);
  if (member >= call_.inputs_[input].size()) return std::nullopt;
  const Tensor& replaced = call_.inputs_[input][member];
  if (schema_.inputs[input].shape == ShapeRule::scalar) return TensorType{replaced.dtype(), {1}};
  return replaced.type();
}

void Validator::check_outputs() const {
  for (std::size_t output = 0; output < schema_.outputs.size(); ++output) {
    const OutputSpec& spec = schema_.outputs[output];
    const std::size_t count = call_.outputs_[output].size();
    if (spec.presence == Presence::list) {
      require_as_many(call_, spec.name, count, spec.replaces);
    } else if (count > 1) {
      refuse(spec, 0, "takes one tensor");
    } else if (count == 0 && spec.presence == Presence::required && output_type(output, 0)) {
      refuse(spec, 0, "is required");
    }
    const std::span<const Tensor> replaced =
        spec.infer == nullptr ? call_.inputs(spec.replaces) : std::span<const Tensor>();
    for (std::size_t member = 0; member < count; ++member) {
      const Tensor& tensor = call_.outputs_[output][member];
      // The usual case, at a fraction of the cost.
      if (member < replaced.size() && tensor.writable() && tensor.type() == replaced[member].type())
        continue;
      if (const auto type = output_type(output, member)) check_output(output, member, *type);
    }
  }
}

void Validator::check_output(std::size_t output, std::size_t member,
                             const TensorType& expected) const {
  const OutputSpec& spec = schema_.outputs[output];
  const Tensor& tensor = call_.outputs_[output][member];
  if (!tensor.defined()) return;
  if (!tensor.writable()) refuse(spec, member, "views const elements");
  if (tensor.dtype() != expected.dtype) {
    refuse(spec, member, must_be(name_of(expected.dtype), name_of(tensor.dtype())));
  }
  // A scalar of rank 0 is a valid input, so it must also do as its own output.
  if (tensor.shape() != expected.shape &&
      !(is_scalar(tensor.shape()) && is_scalar(expected.shape))) {
    refuse(spec, member, must_have_shape(expected.shape, tensor.shape()));
  }
}

}  // namespace kernelgate
