#include "kernelgate/ops/scale.h"

namespace kernelgate {

const Schema& scale_schema() {
  constexpr ScaleAttributes kDefaults;
  static const Schema schema{
      .name = "scale",
      .dtypes = {DType::f32, DType::f64, DType::f16, DType::bf16, DType::i8, DType::u8, DType::i16,
                 DType::i32, DType::i64},
      .inputs = {{"x"}},
      .attributes = {{"scale", AttributeKind::real, kDefaults.scale},
                     {"bias", AttributeKind::real, kDefaults.bias},
                     {"bias_after_scale", AttributeKind::boolean, kDefaults.bias_after_scale}},
      .outputs = {{.name = "y", .replaces = "x"}},
  };
  return schema;
}

void scale(const Tensor& x, Tensor& y, const ScaleAttributes& attributes, Context* context) {
  run(Call(scale_schema())
          .set_input("x", x)
          .set_attribute("scale", attributes.scale)
          .set_attribute("bias", attributes.bias)
          .set_attribute("bias_after_scale", attributes.bias_after_scale)
          .set_output("y", y),
      context);
}

}  // namespace kernelgate
