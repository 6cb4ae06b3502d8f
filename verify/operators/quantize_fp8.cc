#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

Extended largest_code(const Call& call) {
  return reference::format_of(call.output("y").dtype()).largest;
}

/// rows × blocks × the length of a block. Zeros fill up a row's last block.
struct Quantized {
  explicit Quantized(GraphBuilder& graph)
      : blocks(graph.call().output("scales").shape().extents().back()),
        size(blocks == 1 ? graph.width() : graph.call().integer("block")),
        x(reshape(concat({graph.by_rows("x"),
                          expand(graph.exactly(0), {graph.rows(), blocks * size - graph.width()})}),
                  {graph.rows(), blocks, size})) {}

  std::int64_t blocks;
  std::int64_t size;
  Value x;
};

void block_scales(GraphBuilder& graph) {
  const Value scale = max(abs(Quantized(graph).x)) / largest_code(graph.call());
  graph.expect("scales", maximum(scale, reference::format_of(DType::f32).smallest_normal));
}

void scaled_codes(GraphBuilder& graph) {
  const auto [blocks, size, x] = Quantized(graph);
  const Extended largest = largest_code(graph.call());
  const Value scale = reshape(graph.per_row("scales", blocks), {graph.rows(), blocks, 1});
  const Value y =
      cast(minimum(maximum(x / scale, -largest), largest), graph.call().output("y").dtype());
  graph.expect("y", reshape(y, {graph.rows(), blocks * size}).slice(0, graph.width()));
}

const auto kQuantizeAxes = in_every_type({{"", "format=e5m2"}, {"", "block=128", "block=12"}});

}  // namespace

void add_quantize_fp8(Operators& operators) {
  operators.add(library_operator(
      quantize_fp8_schema(), {.storage = 1, .bytes = 1},
      {.dimensions = row_dimensions("", {}),
       .reference = staged_reference({{block_scales}, {scaled_codes}}, {"scales"}),
       .cases = {.axes = kQuantizeAxes,
                 .corners = {"41/normal", "3x40/normal/block=1", "3x40/normal/block=1000",
                             "2x50257/spike_last/block=20000", "5x293/any_exponent/format=e5m2"},
                 .multi_call_tests = {},
                 .edition = 2}}));
}

}  // namespace kernelgate::verify
