#include "kernelgate/ops/quantize_fp8.h"

#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

Extended largest_code(const Call& call) {
  return format_of(call.output("y").dtype()).largest;
}

/// rows × blocks × the length of a block. Zeros fill up a row's last block.
struct Quantized {
  explicit Quantized(Block& block)
      : blocks(block.call().output("scales").shape().extents().back()),
        size(blocks == 1 ? block.width() : block.call().integer("block")),
        x(reshape(concat({block["x"],
                          expand(block.exactly(0), {block.rows(), blocks * size - block.width()})}),
                  {block.rows(), blocks, size})) {}

  std::int64_t blocks;
  std::int64_t size;
  Value x;
};

void block_scales(Block& block) {
  const Value scale = max(abs(Quantized(block).x)) / largest_code(block.call());
  block.expect("scales", maximum(scale, format_of(DType::f32).smallest_normal));
}

void scaled_codes(Block& block) {
  const auto [blocks, size, x] = Quantized(block);
  const Extended largest = largest_code(block.call());
  const Value scale = reshape(block.per_row("scales", blocks), {block.rows(), blocks, 1});
  const Value y =
      cast(minimum(maximum(x / scale, -largest), largest), block.call().output("y").dtype());
  block.expect("y", reshape(y, {block.rows(), blocks * size}).slice(0, block.width()));
}

}  // namespace

Reference quantize_fp8_reference() {
  return staged_reference(quantize_fp8_schema(),
                          {{Cut::rows, block_scales}, {Cut::rows, scaled_codes}}, {"scales"});
}

}  // namespace kernelgate::reference
