#include "kernelgate/ops/global_norm.h"

#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

void norm_of_list(Block& block) {
  std::vector<Value> members{block.whole(Tensor(block.call().dtype(), {0}))};
  for (const Tensor& member : block.call().inputs("xs")) {
    members.push_back(block.whole(member));
  }
  const Value x = concat(members);
  block.expect("norm", sqrt(sum(x * x)));
}

void norm_is_infinite(Block& block) {
  const Value is_finite = block.whole("norm") < std::numeric_limits<Extended>::infinity();
  block.expect("found_infinite", where(is_finite, 0, 1));
}

}  // namespace

Reference global_norm_reference() {
  return staged_reference(global_norm_schema(),
                          {{Cut::none, norm_of_list}, {Cut::none, norm_is_infinite}}, {"norm"});
}

}  // namespace kernelgate::reference
