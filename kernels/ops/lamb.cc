#include "kernelgate/ops/lamb.h"

#include "kernelgate/error.h"

namespace kernelgate {
namespace {

void check_precision(const Call& call) {
  if (call.flag("multi_precision")) {
    if (call.has_input("master_param")) return;
    throw ArgumentError(call.schema().name, "master_param", "is required under multi_precision");
  }
  if (call.dtype() != compute_type(call.dtype())) {
    throw ArgumentError(call.schema().name, "multi_precision",
                        "must be true for " + std::string(name_of(call.dtype())));
  }
}

std::optional<TensorType> infer_master(const Call& call) {
  if (!call.flag("multi_precision")) return std::nullopt;
  return call.input("master_param").type();
}

}  // namespace

const Schema& lamb_schema() {
  constexpr LambAttributes kDefaults;
  constexpr bool kOrOnHost = true;
  constexpr Range kNotNegative{.low = 0, .low_included = true};
  constexpr Range kBeta{.low = 0, .low_included = true, .high = 1};
  static const Schema schema{
      .name = "lamb",
      .inputs = {{"param"},
                 {"grad", TypeRule::storage, ShapeRule::like_main},
                 {"learning_rate", TypeRule::compute, ShapeRule::scalar},
                 {"beta1_pow", TypeRule::compute, ShapeRule::scalar, Presence::required, kOrOnHost},
                 {"beta2_pow", TypeRule::compute, ShapeRule::scalar, Presence::required, kOrOnHost},
                 {"moment1", TypeRule::compute, ShapeRule::like_main},
                 {"moment2", TypeRule::compute, ShapeRule::like_main},
                 {"master_param", TypeRule::compute, ShapeRule::like_main, Presence::optional},
                 {"skip_update", TypeRule::boolean, ShapeRule::scalar, Presence::optional,
                  kOrOnHost}},
      .attributes = {{"weight_decay", AttributeKind::real, kDefaults.weight_decay, kNotNegative},
                     {"beta1", AttributeKind::real, kDefaults.beta1, kBeta},
                     {"beta2", AttributeKind::real, kDefaults.beta2, kBeta},
                     {"epsilon", AttributeKind::real, kDefaults.epsilon, kNotNegative},
                     {"always_adapt", AttributeKind::boolean, kDefaults.always_adapt},
                     {"multi_precision", AttributeKind::boolean, kDefaults.multi_precision}},
      .outputs = {{.name = "param_out", .replaces = "param"},
                  {.name = "moment1_out", .replaces = "moment1"},
                  {.name = "moment2_out", .replaces = "moment2"},
                  {.name = "beta1_pow_out", .replaces = "beta1_pow"},
                  {.name = "beta2_pow_out", .replaces = "beta2_pow"},
                  {.name = "master_param_out", .replaces = "master_param", .infer = infer_master}},
      .check = check_precision,
  };
  return schema;
}

void lamb(const LambInputs& inputs, const LambOutputs& outputs, const LambAttributes& attributes,
          Context* context) {
  run(Call(lamb_schema())
          .set_input("param", inputs.param)
          .set_input("grad", inputs.grad)
          .set_input("learning_rate", inputs.learning_rate)
          .set_input("beta1_pow", inputs.beta1_pow)
          .set_input("beta2_pow", inputs.beta2_pow)
          .set_input("moment1", inputs.moment1)
          .set_input("moment2", inputs.moment2)
          .set_input("master_param", inputs.master_param)
          .set_input("skip_update", inputs.skip_update)
          .set_attribute("weight_decay", attributes.weight_decay)
          .set_attribute("beta1", attributes.beta1)
          .set_attribute("beta2", attributes.beta2)
          .set_attribute("epsilon", attributes.epsilon)
          .set_attribute("always_adapt", attributes.always_adapt)
          .set_attribute("multi_precision", attributes.multi_precision)
          .set_output("param_out", outputs.param_out)
          .set_output("moment1_out", outputs.moment1_out)
          .set_output("moment2_out", outputs.moment2_out)
          .set_output("beta1_pow_out", outputs.beta1_pow_out)
          .set_output("beta2_pow_out", outputs.beta2_pow_out)
          .set_output("master_param_out", outputs.master_param_out),
      context);
}

}  // namespace kernelgate
