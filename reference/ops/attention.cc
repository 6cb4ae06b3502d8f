#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

void attended_values(Block& block) {
  const std::int64_t queries = block.call().input("q").shape()[2];
  const std::int64_t keys = block.call().input("k").shape()[2];
  const Value transposed = Value::of(Primitive::permute, {block.shaped("k")}, {0, 1, 3, 2});
  Value scores = matmul(block.shaped("q"), transposed) * block.attribute("scale");
  Value is_blind = block.exactly(0);
  if (block.call().flag("causal")) {
    // The last query sees the last key.
    const Value position = reshape(block.iota(queries), {queries, 1});
    const Value last_seen = Value::of(
        Primitive::add, {position, static_cast<Extended>(keys - queries)}, {}, DType::i64);
    is_blind = last_seen < 0;
    const Value masked = where(is_blind, 0, -std::numeric_limits<Extended>::infinity());
    scores = where(last_seen < block.iota(keys), masked, scores);
  }
  const Value terms = exp(scores - pivot(max(scores)));
  block.expect("y",
               where(is_blind, 0, matmul(block.stored(terms / sum(terms)), block.shaped("v"))));
}

}  // namespace

Reference attention_reference() {
  return staged_reference({.outputs = {{"y"}}}, {{Cut::none, attended_values}});
}

}  // namespace kernelgate::reference
