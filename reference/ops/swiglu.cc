#include "kernelgate/ops/swiglu.h"

#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

void gated_values(Block& block) {
  const Value gate = block["gate"];
  block.expect("y", block.stored(gate * sigmoid(gate)) * block["up"]);
}

void gated_gradients(Block& block) {
  const Value gate = block["gate"];
  const Value dy = block["dy"];
  const Value open = sigmoid(gate);
  const Value silu = gate * open;
  block.expect("dgate", block.stored(dy * block["up"]) * (open + silu * sigmoid(-gate)));
  block.expect("dup", dy * block.stored(silu));
}

}  // namespace

Reference swiglu_reference() {
  return staged_reference(swiglu_schema(), {{Cut::elements, gated_values}});
}

Reference swiglu_grad_reference() {
  return staged_reference(swiglu_grad_schema(), {{Cut::elements, gated_gradients}}, {},
                          Edges::advisory);
}

}  // namespace kernelgate::reference
