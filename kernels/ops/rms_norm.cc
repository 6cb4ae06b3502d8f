#include "kernelgate/ops/rms_norm.h"

#include "kernels/core/validator.h"
#include "kernels/ops/rows.h"

namespace kernelgate {
namespace {

constexpr InputSpec kRmsWeight{"weight", TypeRule::storage_or_compute, ShapeRule::any,
                               Presence::optional};

AttributeSpec weight_offset_spec() {
  return {"weight_offset", AttributeKind::real, RmsNormAttributes().weight_offset};
}

void check_rms_norm(const Call& call) {
  require_shape(call, "weight", {last_axis_rows(call).width});
}

void check_rms_norm_grad(const Call& call) {
  check_rms_norm(call);
  require_shape(call, "inverse_rms", one_for_each_row(call));
}

std::optional<TensorType> infer_weight_gradient(const Call& call) {
  if (call.has_input("weight")) return call.input("weight").type();
  return TensorType{compute_type(call.dtype()), {last_axis_rows(call).width}};
}

}  // namespace

const Schema& rms_norm_schema() {
  static const Schema schema{
      .name = "rms_norm",
      .inputs = {{"x"},
                 kRmsWeight,
                 {"residual", TypeRule::storage, ShapeRule::like_main, Presence::optional}},
      .attributes = {{"epsilon",
                      AttributeKind::real,
                      RmsNormAttributes().epsilon,
                      {.low = 0, .low_included = true}},
                     weight_offset_spec()},
      .outputs = {{.name = "y", .replaces = "x"},
                  {.name = "inverse_rms", .infer = infer_row_statistic},
                  {.name = "sum", .replaces = "residual"}},
      .check = check_rms_norm,
  };
  return schema;
}

const Schema& rms_norm_grad_schema() {
  static const Schema schema{
      .name = "rms_norm_grad",
      .inputs = {{"x"},
                 kRmsWeight,
                 {"inverse_rms", TypeRule::compute},
                 {"dy", TypeRule::storage, ShapeRule::like_main}},
      .attributes = {weight_offset_spec()},
      .outputs = {{.name = "dx", .replaces = "dy"},
                  {.name = "dweight",
                   .infer = infer_weight_gradient,
                   .presence = Presence::optional}},
      .check = check_rms_norm_grad,
  };
  return schema;
}

void rms_norm(const RmsNormInputs& inputs, const RmsNormOutputs& outputs,
              const RmsNormAttributes& attributes, Context* context) {
  run(Call(rms_norm_schema())
          .set_input("x", inputs.x)
          .set_input("weight", inputs.weight)
          .set_input("residual", inputs.residual)
          .set_attribute("epsilon", attributes.epsilon)
          .set_attribute("weight_offset", attributes.weight_offset)
          .set_output("y", outputs.y)
          .set_output("inverse_rms", outputs.inverse_rms)
          .set_output("sum", outputs.sum),
      context);
}

void rms_norm_grad(const RmsNormGradInputs& inputs, const RmsNormGradOutputs& outputs,
                   const RmsNormGradAttributes& attributes, Context* context) {
  run(Call(rms_norm_grad_schema())
          .set_input("x", inputs.x)
          .set_input("weight", inputs.weight)
          .set_input("inverse_rms", inputs.inverse_rms)
          .set_input("dy", inputs.dy)
          .set_attribute("weight_offset", attributes.weight_offset)
          .set_output("dx", outputs.dx)
          .set_output("dweight", outputs.dweight),
      context);
}

}  // namespace kernelgate
