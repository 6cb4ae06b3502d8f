// Whatever the fused layer shares with dropout or layer_norm comes from their schemas.
#include "kernelgate/ops/fused_dropout_add_layer_norm.h"

#include "kernels/core/validator.h"
#include "kernels/ops/rows.h"

namespace kernelgate {
namespace {

std::vector<AttributeSpec> attributes_of(const Schema& first, const Schema& second) {
  std::vector<AttributeSpec> both = first.attributes;
  both.insert(both.end(), second.attributes.begin(), second.attributes.end());
  return both;
}

const InputSpec& input_of(const Schema& schema, std::string_view name) {
  return schema.inputs[schema.input_index(name)];
}

const OutputSpec& output_of(const Schema& schema, std::string_view name) {
  return schema.outputs[schema.output_index(name)];
}

std::optional<TensorType> infer_like_main(const Call& call) {
  return call.input(call.schema().inputs.front().name).type();
}

std::optional<TensorType> infer_row(const Call& call) {
  return TensorType{call.dtype(), {normalized_rows(call).width}};
}

void check_fused(const Call& call) {
  layer_norm_schema().check(call);
  require_shape(call, "x_bias", {normalized_rows(call).width});
}

void check_fused_grad(const Call& call) {
  layer_norm_grad_schema().check(call);
  dropout_grad_schema().check(call);
}

Call make_fused_call(const Schema& schema, const FusedDropoutAddLayerNormAttributes& attributes) {
  return Call(schema)
      .set_attribute("p", attributes.dropout.p)
      .set_attribute("mode", static_cast<int>(attributes.dropout.mode))
      .set_attribute("is_test", attributes.dropout.is_test)
      .set_attribute("epsilon", attributes.layer_norm.epsilon)
      .set_attribute("begin_norm_axis", attributes.layer_norm.begin_norm_axis);
}

}  // namespace

const Schema& fused_dropout_add_layer_norm_schema() {
  const Schema& norm = layer_norm_schema();
  static const Schema schema{
      .name = "fused_dropout_add_layer_norm",
      .inputs = {{"x"},
                 {"residual", TypeRule::storage, ShapeRule::like_main},
                 {"x_bias", TypeRule::storage, ShapeRule::any, Presence::optional},
                 input_of(norm, "scale"),
                 input_of(norm, "bias")},
      .attributes = attributes_of(dropout_schema(), norm),
      .outputs = {output_of(norm, "y"),
                  {.name = "sum", .infer = infer_like_main},
                  output_of(dropout_schema(), "mask"),
                  output_of(norm, "mean"),
                  output_of(norm, "variance")},
      .check = check_fused,
  };
  return schema;
}

const Schema& fused_dropout_add_layer_norm_grad_schema() {
  const Schema& norm = layer_norm_grad_schema();
  static const Schema schema{
      .name = "fused_dropout_add_layer_norm_grad",
      .inputs = {{"sum"},
                 input_of(dropout_grad_schema(), "mask"),
                 input_of(norm, "scale"),
                 input_of(norm, "mean"),
                 input_of(norm, "variance"),
                 input_of(norm, "dy")},
      .attributes = attributes_of(dropout_grad_schema(), norm),
      .outputs = {{.name = "dresidual", .infer = infer_like_main, .presence = Presence::optional},
                  output_of(norm, "dx"),
                  {.name = "dx_bias", .infer = infer_row, .presence = Presence::optional},
                  output_of(norm, "dscale"),
                  output_of(norm, "dbias")},
      .check = check_fused_grad,
  };
  return schema;
}

void fused_dropout_add_layer_norm(const FusedDropoutAddLayerNormInputs& inputs,
                                  const FusedDropoutAddLayerNormOutputs& outputs,
                                  const FusedDropoutAddLayerNormAttributes& attributes,
                                  Context* context) {
  run(make_fused_call(fused_dropout_add_layer_norm_schema(), attributes)
          .set_attribute("seed", attributes.dropout.seed)
          .set_attribute("offset", attributes.dropout.offset)
          .set_input("x", inputs.x)
          .set_input("residual", inputs.residual)
          .set_input("x_bias", inputs.x_bias)
          .set_input("scale", inputs.scale)
          .set_input("bias", inputs.bias)
          .set_output("y", outputs.y)
          .set_output("sum", outputs.sum)
          .set_output("mask", outputs.mask)
          .set_output("mean", outputs.mean)
          .set_output("variance", outputs.variance),
      context);
}

void fused_dropout_add_layer_norm_grad(const FusedDropoutAddLayerNormGradInputs& inputs,
                                       const FusedDropoutAddLayerNormGradOutputs& outputs,
                                       const FusedDropoutAddLayerNormAttributes& attributes,
                                       Context* context) {
  const bool has_mask = inputs.mask.defined() && !attributes.dropout.is_test;
  run(make_fused_call(fused_dropout_add_layer_norm_grad_schema(), attributes)
          .set_input("sum", inputs.sum)
          .set_input("mask", has_mask ? &inputs.mask : nullptr)
          .set_input("scale", inputs.scale)
          .set_input("mean", inputs.mean)
          .set_input("variance", inputs.variance)
          .set_input("dy", inputs.dy)
          .set_output("dresidual", outputs.dresidual)
          .set_output("dx", outputs.dx)
          .set_output("dx_bias", outputs.dx_bias)
          .set_output("dscale", outputs.dscale)
          .set_output("dbias", outputs.dbias),
      context);
}

}  // namespace kernelgate
