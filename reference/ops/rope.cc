#include "kernelgate/ops/rope.h"

#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

void turned_pairs(Block& block) {
  const Call& call = block.call();
  const Shape& shape = call.input("x").shape();
  const auto position = [&](std::int64_t row) { return row / shape[2] % shape[1]; };
  const Value cos = block.looked_up("cos", position);
  const Value given_sin = block.looked_up("sin", position);
  const Value sin = call.flag("inverse") ? -given_sin : given_sin;
  // With tables of T, PyTorch rounds each product to T.
  const auto times = [&](Value x, Value table) {
    return call.input("cos").dtype() == call.dtype() ? block.stored(x * table) : x * table;
  };

  const bool interleaved = call.flag("interleaved");
  const std::int64_t pairs = block.width() / 2;
  const Value x = block["x"];
  const Value a = x.slice(0, pairs, interleaved ? 2 : 1);
  const Value b = interleaved ? x.slice(1, pairs, 2) : x.slice(pairs, pairs);
  const Extents part = interleaved ? Extents{block.rows(), pairs, 1} : Extents{block.rows(), pairs};
  block.expect("y", concat({reshape(times(a, cos) - times(b, sin), part),
                            reshape(times(b, cos) + times(a, sin), part)}));
}

}  // namespace

Reference rope_reference() {
  return staged_reference(rope_schema(), {{Cut::rows, turned_pairs}}, {}, Edges::advisory);
}

}  // namespace kernelgate::reference
