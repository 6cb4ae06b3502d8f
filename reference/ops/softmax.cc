#include "kernelgate/ops/softmax.h"

#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

void probabilities(Block& block) {
  const Value x = block["x"];
  const Value shifted = x - pivot(max(x));
  const Value terms = exp(shifted);
  block.expect("y", block.call().flag("log") ? shifted - log(sum(terms)) : terms / sum(terms));
}

void softmax_gradient(Block& block) {
  const Value y = block["y"];
  const Value dy = block["dy"];
  block.expect("dx", block.call().flag("log") ? dy - exp(y) * sum(dy) : (dy - sum(y * dy)) * y);
}

}  // namespace

Reference softmax_reference() {
  return staged_reference(softmax_schema(), {{Cut::rows, probabilities}});
}

Reference softmax_grad_reference() {
  return staged_reference(softmax_grad_schema(), {{Cut::rows, softmax_gradient}}, {},
                          Edges::advisory);
}

}  // namespace kernelgate::reference
