#include "kernelgate/ops/quantize_fp8.h"

#include "kernels/ops/fp8.h"

namespace kernelgate {
namespace {

void check_blocks(const Call& call) {
  blocks_of(call);
}

std::optional<TensorType> infer_quantized(const Call& call) {
  return TensorType{Fp8::of(call).dtype, call.input("x").shape()};
}

std::optional<TensorType> infer_scales(const Call& call) {
  const std::span<const std::int64_t> whole = call.input("x").shape().extents();
  std::array<std::int64_t, Shape::kMaxRank> extents{};
  std::ranges::copy(whole, extents.begin());
  extents[whole.size() - 1] = blocks_of(call).per_row;
  return TensorType{DType::f32, Shape(std::span(extents).first(whole.size()))};
}

}  // namespace

const Schema& quantize_fp8_schema() {
  static const Schema schema{
      .name = "quantize_fp8",
      .dtypes = {DType::f32, DType::f16, DType::bf16},
      .inputs = {{"x"}},
      .attributes = {{"format", AttributeKind::choice, 0, {}, {"e4m3", "e5m2"}},
                     {"block", AttributeKind::integer, 0, {.low = 0, .low_included = true}}},
      .outputs = {{.name = "y", .infer = infer_quantized},
                  {.name = "scales", .infer = infer_scales}},
      .check = check_blocks,
  };
  return schema;
}

void quantize_fp8(const Tensor& x, Tensor& y, Tensor& scales,
                  const QuantizeFp8Attributes& attributes, Context* context) {
  run(Call(quantize_fp8_schema())
          .set_input("x", x)
          .set_attribute("format", static_cast<int>(attributes.format))
          .set_attribute("block", attributes.block)
          .set_output("y", y)
          .set_output("scales", scales),
      context);
}

}  // namespace kernelgate
