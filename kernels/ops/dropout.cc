#include "kernelgate/ops/dropout.h"

#include "kernelgate/error.h"

namespace kernelgate {
namespace {

constexpr DropoutAttributes kDropoutDefaults;

std::vector<AttributeSpec> gradient_attributes() {
  return {{"p", AttributeKind::real_f32, kDropoutDefaults.p, {0, true, 1, true}},
          {.name = "mode",
           .kind = AttributeKind::choice,
           .default_value = static_cast<int>(kDropoutDefaults.mode),
           .choices = {"upscale_in_train", "downgrade_in_infer"}},
          {"is_test", AttributeKind::boolean, kDropoutDefaults.is_test}};
}

std::vector<AttributeSpec> forward_attributes() {
  std::vector<AttributeSpec> attributes = gradient_attributes();
  attributes.push_back({"seed", AttributeKind::bits64, kDropoutDefaults.seed});
  attributes.push_back({"offset", AttributeKind::bits64, kDropoutDefaults.offset});
  return attributes;
}

Call make_dropout_call(const Schema& schema, const DropoutAttributes& attributes) {
  return Call(schema)
      .set_attribute("p", attributes.p)
      .set_attribute("mode", static_cast<int>(attributes.mode))
      .set_attribute("is_test", attributes.is_test);
}

std::optional<TensorType> infer_mask(const Call& call) {
  if (call.flag("is_test")) return std::nullopt;
  return TensorType{DType::u8, call.input("x").shape()};
}

void check_mask(const Call& call) {
  if (!call.flag("is_test") && !call.has_input("mask")) {
    throw ArgumentError(call.schema().name, "mask", "is required in training");
  }
}

}  // namespace

const Schema& dropout_schema() {
  static const Schema schema{
      .name = "dropout",
      .inputs = {{"x"}},
      .attributes = forward_attributes(),
      .outputs = {{.name = "y", .replaces = "x"}, {.name = "mask", .infer = infer_mask}},
  };
  return schema;
}

const Schema& dropout_grad_schema() {
  static const Schema schema{
      .name = "dropout_grad",
      .inputs = {{"dy"}, {"mask", TypeRule::u8, ShapeRule::like_main, Presence::optional}},
      .attributes = gradient_attributes(),
      .outputs = {{.name = "dx", .replaces = "dy"}},
      .check = check_mask,
  };
  return schema;
}

void dropout(const Tensor& x, Tensor& y, Tensor& mask, const DropoutAttributes& attributes,
             Context* context) {
  run(make_dropout_call(dropout_schema(), attributes)
          .set_attribute("seed", attributes.seed)
          .set_attribute("offset", attributes.offset)
          .set_input("x", x)
          .set_output("y", y)
          .set_output("mask", mask),
      context);
}

void dropout_grad(const Tensor& dy, const Tensor& mask, Tensor& dx,
                  const DropoutAttributes& attributes, Context* context) {
  run(make_dropout_call(dropout_grad_schema(), attributes)
          .set_input("dy", dy)
          .set_input("mask", mask.defined() && !attributes.is_test ? &mask : nullptr)
          .set_output("dx", dx),
      context);
}

}  // namespace kernelgate
