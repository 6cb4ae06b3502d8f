#include "kernelgate/ops/update_loss_scaling.h"

namespace kernelgate {

const Schema& update_loss_scaling_schema() {
  constexpr Range kSteps{1, true, std::numeric_limits<std::int32_t>::max(), true};
  static const Schema schema{
      .name = "update_loss_scaling",
      .inputs = {{.name = "xs", .presence = Presence::list},
                 {.name = "found_infinite",
                  .type = TypeRule::boolean,
                  .shape = ShapeRule::scalar,
                  .may_be_on_host = true},
                 {"loss_scaling", TypeRule::compute, ShapeRule::scalar},
                 {"good_steps", TypeRule::i32, ShapeRule::scalar},
                 {"bad_steps", TypeRule::i32, ShapeRule::scalar}},
      .attributes =
          {{.name = "incr_every_n_steps", .kind = AttributeKind::integer, .range = kSteps},
           {.name = "decr_every_n_nan_or_inf", .kind = AttributeKind::integer, .range = kSteps},
           {.name = "incr_ratio", .range = {.low = 1}},
           {.name = "decr_ratio", .range = {.low = 0, .high = 1}},
           {"stop_update", AttributeKind::boolean, UpdateLossScalingAttributes{}.stop_update}},
      .outputs = {{.name = "ys", .replaces = "xs", .presence = Presence::list},
                  {.name = "loss_scaling_out", .replaces = "loss_scaling"},
                  {.name = "good_steps_out", .replaces = "good_steps"},
                  {.name = "bad_steps_out", .replaces = "bad_steps"}},
  };
  return schema;
}

void update_loss_scaling(const UpdateLossScalingInputs& inputs,
                         const UpdateLossScalingOutputs& outputs,
                         const UpdateLossScalingAttributes& attributes, Context* context) {
  run(Call(update_loss_scaling_schema())
          .set_input("xs", inputs.xs)
          .set_input("found_infinite", inputs.found_infinite)
          .set_input("loss_scaling", inputs.loss_scaling)
          .set_input("good_steps", inputs.good_steps)
          .set_input("bad_steps", inputs.bad_steps)
          .set_attribute("incr_every_n_steps", attributes.incr_every_n_steps)
          .set_attribute("decr_every_n_nan_or_inf", attributes.decr_every_n_nan_or_inf)
          .set_attribute("incr_ratio", attributes.incr_ratio)
          .set_attribute("decr_ratio", attributes.decr_ratio)
          .set_attribute("stop_update", attributes.stop_update)
          .set_output("ys", outputs.ys)
          .set_output("loss_scaling_out", outputs.loss_scaling_out)
          .set_output("good_steps_out", outputs.good_steps_out)
          .set_output("bad_steps_out", outputs.bad_steps_out),
      context);
}

}  // namespace kernelgate
