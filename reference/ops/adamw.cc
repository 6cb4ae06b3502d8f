#include "kernelgate/ops/adamw.h"

#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

bool is_step_skipped(const Call& call) {
  return call.has_input("skip_update") && read(call.input("skip_update"), 0) != 0;
}

/// The new value of the input `state`, unless the step is skipped.
void expect_state(Block& block, const std::string& state, Value value) {
  if (!block.call().has_input(state)) return;
  if (is_step_skipped(block.call())) {
    value = state.ends_with("_pow") ? block.whole(state) : block[state];
  }
  block.expect(state + "_out", value);
}

void adamw_moments(Block& block) {
  const Value beta1 = block.attribute("beta1");
  const Value beta2 = block.attribute("beta2");
  Value g = block["grads"];
  if (block.call().has_input("grad_scale")) g = g * block.whole("grad_scale");
  expect_state(block, "moment1", beta1 * block["moment1"] + (1 - beta1) * g);
  expect_state(block, "moment2", beta2 * block["moment2"] + (1 - beta2) * g * g);
}

void adamw_weights(Block& block) {
  const Value w = block[block.call().has_input("master_params") ? "master_params" : "params"];
  const Value rate = block.whole("learning_rate");
  const Value m = block["moment1_out"] / (1 - block.whole("beta1_pow"));
  const Value v = block["moment2_out"] / (1 - block.whole("beta2_pow"));
  const Value moved = w * (1 - rate * block.attribute("weight_decay")) -
                      rate * (m / (sqrt(v) + block.attribute("epsilon")));
  expect_state(block, "params", moved);
  expect_state(block, "master_params", moved);
}

void adamw_powers(Block& block) {
  expect_state(block, "beta1_pow", block.whole("beta1_pow") * block.attribute("beta1"));
  expect_state(block, "beta2_pow", block.whole("beta2_pow") * block.attribute("beta2"));
}

}  // namespace

Reference adamw_reference() {
  return staged_reference(
      adamw_schema(),
      {{Cut::elements, adamw_moments}, {Cut::elements, adamw_weights}, {Cut::none, adamw_powers}},
      {"moment1_out", "moment2_out"});
}

}  // namespace kernelgate::reference
