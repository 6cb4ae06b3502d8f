#include "kernelgate/ops/adamw.h"

#include "kernelgate/error.h"

namespace kernelgate {
namespace {

void check_masters(const Call& call) {
  if (call.has_input("master_params") || call.dtype() == compute_type(call.dtype())) return;
  throw ArgumentError(call.schema().name, "master_params",
                      "is required for " + std::string(name_of(call.dtype())));
}

}  // namespace

const Schema& adamw_schema() {
  constexpr AdamwAttributes kDefaults;
  constexpr Range kNotNegative{.low = 0, .low_included = true};
  constexpr Range kBeta{.low = 0, .low_included = true, .high = 1};
  static const Schema schema{
      .name = "adamw",
      .inputs = {{.name = "params", .presence = Presence::list},
                 {"grads", TypeRule::storage, ShapeRule::like_main, Presence::list},
                 {"moment1", TypeRule::compute, ShapeRule::like_main, Presence::list},
                 {"moment2", TypeRule::compute, ShapeRule::like_main, Presence::list},
                 {.name = "master_params",
                  .type = TypeRule::compute,
                  .shape = ShapeRule::like_main,
                  .presence = Presence::list,
                  .is_optional_list = true},
                 {"learning_rate", TypeRule::compute, ShapeRule::scalar},
                 {"beta1_pow", TypeRule::compute, ShapeRule::scalar},
                 {"beta2_pow", TypeRule::compute, ShapeRule::scalar},
                 {"grad_scale", TypeRule::compute, ShapeRule::scalar, Presence::optional},
                 {"skip_update", TypeRule::boolean, ShapeRule::scalar, Presence::optional}},
      .attributes = {{"beta1", AttributeKind::real, kDefaults.beta1, kBeta},
                     {"beta2", AttributeKind::real, kDefaults.beta2, kBeta},
                     {"epsilon", AttributeKind::real, kDefaults.epsilon, kNotNegative},
                     {"weight_decay", AttributeKind::real, kDefaults.weight_decay, kNotNegative}},
      .outputs = {{.name = "params_out", .replaces = "params", .presence = Presence::list},
                  {.name = "moment1_out", .replaces = "moment1", .presence = Presence::list},
                  {.name = "moment2_out", .replaces = "moment2", .presence = Presence::list},
                  {.name = "master_params_out",
                   .replaces = "master_params",
                   .presence = Presence::list},
                  {.name = "beta1_pow_out", .replaces = "beta1_pow"},
                  {.name = "beta2_pow_out", .replaces = "beta2_pow"}},
      .check = check_masters,
  };
  return schema;
}

void adamw(const AdamwInputs& inputs, const AdamwOutputs& outputs,
           const AdamwAttributes& attributes, Context* context) {
  run(Call(adamw_schema())
          .set_input("params", inputs.params)
          .set_input("grads", inputs.grads)
          .set_input("moment1", inputs.moment1)
          .set_input("moment2", inputs.moment2)
          .set_input("master_params", inputs.master_params)
          .set_input("learning_rate", inputs.learning_rate)
          .set_input("beta1_pow", inputs.beta1_pow)
          .set_input("beta2_pow", inputs.beta2_pow)
          .set_input("grad_scale", inputs.grad_scale)
          .set_input("skip_update", inputs.skip_update)
          .set_attribute("beta1", attributes.beta1)
          .set_attribute("beta2", attributes.beta2)
          .set_attribute("epsilon", attributes.epsilon)
          .set_attribute("weight_decay", attributes.weight_decay)
          .set_output("params_out", outputs.params_out)
          .set_output("moment1_out", outputs.moment1_out)
          .set_output("moment2_out", outputs.moment2_out)
          .set_output("master_params_out", outputs.master_params_out)
          .set_output("beta1_pow_out", outputs.beta1_pow_out)
          .set_output("beta2_pow_out", outputs.beta2_pow_out),
      context);
}

}  // namespace kernelgate
