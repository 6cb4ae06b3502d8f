#include "kernelgate/ops/rms_norm.h"

#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

Value weighted(Block& block, Value value) {
  if (!block.call().has_input("weight")) return value;
  return block.stored(value) * (block.attribute("weight_offset") + block.whole("weight"));
}

void residual_sum(Block& block) {
  if (block.call().has_input("residual")) block.expect("sum", block["x"] + block["residual"]);
}

void rms_normalized(Block& block) {
  const Value v = block[block.call().has_input("residual") ? "sum" : "x"];
  const Value r = rsqrt(mean(v * v) + block.attribute("epsilon"));
  block.expect("inverse_rms", r);
  if (block.call().has_output("y")) block.expect("y", weighted(block, v * r));
}

void rms_input_gradient(Block& block) {
  const Value r = block.per_row("inverse_rms");
  const Value h = block["x"] * r;
  const Value q = block.stored(weighted(block, block["dy"]));
  block.expect("dx", (q - h * mean(q * h)) * r);
}

void rms_weight_gradient(Block& block) {
  const Value h = block.stored(block["x"] * block.whole("inverse_rms"));
  block.expect("dweight", sum(block["dy"] * h));
}

}  // namespace

Reference rms_norm_reference() {
  return staged_reference(rms_norm_schema(),
                          {{Cut::elements, residual_sum}, {Cut::rows, rms_normalized}}, {"sum"});
}

Reference rms_norm_grad_reference() {
  return staged_reference(rms_norm_grad_schema(),
                          {{Cut::rows, rms_input_gradient}, {Cut::columns, rms_weight_gradient}},
                          {}, Edges::advisory);
}

}  // namespace kernelgate::reference
