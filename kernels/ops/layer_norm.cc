#include "kernelgate/ops/layer_norm.h"

#include "kernelgate/error.h"
#include "kernels/core/validator.h"
#include "kernels/ops/rows.h"

namespace kernelgate {
namespace {

std::vector<AttributeSpec> attribute_specs() {
  constexpr LayerNormAttributes kDefaults;
  return {{"epsilon", AttributeKind::real, kDefaults.epsilon, {.low = 0, .low_included = true}},
          {"begin_norm_axis", AttributeKind::integer, kDefaults.begin_norm_axis}};
}

Call make_norm_call(const Schema& schema, const LayerNormAttributes& attributes) {
  return Call(schema)
      .set_attribute("epsilon", attributes.epsilon)
      .set_attribute("begin_norm_axis", attributes.begin_norm_axis);
}

void check_norm(const Call& call) {
  const Rows rows = normalized_rows(call);
  require_shape(call, "scale", {rows.width});
  require_shape(call, "bias", {rows.width});
  if (call.has_input("scale") && call.has_input("bias") &&
      call.input("scale").dtype() != call.input("bias").dtype()) {
    throw ArgumentError(
        call.schema().name, "bias",
        "must have the type of scale, " + std::string(name_of(call.input("scale").dtype())));
  }
}

void check_norm_grad(const Call& call) {
  const Rows rows = normalized_rows(call);
  require_shape(call, "scale", {rows.width});
  require_shape(call, "mean", {rows.count});
  require_shape(call, "variance", {rows.count});
}

std::optional<TensorType> infer_statistic(const Call& call) {
  return TensorType{compute_type(call.dtype()), {normalized_rows(call).count}};
}

std::optional<TensorType> infer_column_gradient(const Call& call) {
  if (call.has_input("scale")) return call.input("scale").type();
  return TensorType{compute_type(call.dtype()), {normalized_rows(call).width}};
}

}  // namespace

const Schema& layer_norm_schema() {
  static const Schema schema{
      .name = "layer_norm",
      .inputs = {{"x"},
                 {"scale", TypeRule::storage_or_compute, ShapeRule::any, Presence::optional},
                 {"bias", TypeRule::storage_or_compute, ShapeRule::any, Presence::optional}},
      .attributes = attribute_specs(),
      .outputs = {{.name = "y", .replaces = "x"},
                  {.name = "mean", .infer = infer_statistic},
                  {.name = "variance", .infer = infer_statistic}},
      .check = check_norm,
  };
  return schema;
}

const Schema& layer_norm_grad_schema() {
  static const Schema schema{
      .name = "layer_norm_grad",
      .inputs = {{"x"},
                 {"scale", TypeRule::storage_or_compute, ShapeRule::any, Presence::optional},
                 {"mean", TypeRule::compute},
                 {"variance", TypeRule::compute},
                 {"dy", TypeRule::storage, ShapeRule::like_main}},
      .attributes = attribute_specs(),
      .outputs =
          {{.name = "dx", .replaces = "dy", .presence = Presence::optional},
           {.name = "dscale", .infer = infer_column_gradient, .presence = Presence::optional},
           {.name = "dbias", .infer = infer_column_gradient, .presence = Presence::optional}},
      .check = check_norm_grad,
  };
  return schema;
}

void layer_norm(const LayerNormInputs& inputs, const LayerNormOutputs& outputs,
                const LayerNormAttributes& attributes, Context* context) {
  run(make_norm_call(layer_norm_schema(), attributes)
          .set_input("x", inputs.x)
          .set_input("scale", inputs.scale)
          .set_input("bias", inputs.bias)
          .set_output("y", outputs.y)
          .set_output("mean", outputs.mean)
          .set_output("variance", outputs.variance),
      context);
}

void layer_norm_grad(const LayerNormGradInputs& inputs, const LayerNormGradOutputs& outputs,
                     const LayerNormAttributes& attributes, Context* context) {
  run(make_norm_call(layer_norm_grad_schema(), attributes)
          .set_input("x", inputs.x)
          .set_input("scale", inputs.scale)
          .set_input("mean", inputs.mean)
          .set_input("variance", inputs.variance)
          .set_input("dy", inputs.dy)
          .set_output("dx", outputs.dx)
          .set_output("dscale", outputs.dscale)
          .set_output("dbias", outputs.dbias),
      context);
}

}  // namespace kernelgate
