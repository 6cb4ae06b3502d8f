#include "kernelgate/ops/rope.h"

#include "kernels/core/validator.h"
#include "kernels/ops/heads.h"

namespace kernelgate {
namespace {

void check_rope(const Call& call) {
  const Heads heads = Heads::of(call.input("x").shape());
  require_shape(call, "cos", {heads.positions, heads.pairs});
  require_shape(call, "sin", {heads.positions, heads.pairs});
  const DType dtype = call.input("cos").dtype();
  if (call.input("sin").dtype() == dtype) return;
  throw ArgumentError("rope", "sin", "must have the type of cos, " + std::string(name_of(dtype)));
}

}  // namespace

Heads Heads::of(const Shape& shape) {
  if (shape.rank() != 4 || shape[3] % 2 != 0) {
    throw ArgumentError("rope", "x",
                        "must be B x S x H x D with an even D, not of shape " + to_string(shape));
  }
  return {shape[0] * shape[1], shape[1], shape[2], shape[3] / 2};
}

const Schema& rope_schema() {
  constexpr RopeAttributes kDefaults;
  static const Schema schema{
      .name = "rope",
      .inputs = {{"x"},
                 {"cos", TypeRule::storage_or_compute},
                 {"sin", TypeRule::storage_or_compute}},
      .attributes = {{"interleaved", AttributeKind::boolean, kDefaults.interleaved},
                     {"inverse", AttributeKind::boolean, kDefaults.inverse}},
      .outputs = {{.name = "y", .replaces = "x"}},
      .check = check_rope,
  };
  return schema;
}

void rope(const Tensor& x, const Tensor& cos, const Tensor& sin, Tensor& y,
          const RopeAttributes& attributes, Context* context) {
  run(Call(rope_schema())
          .set_input("x", x)
          .set_input("cos", cos)
          .set_input("sin", sin)
          .set_attribute("interleaved", attributes.interleaved)
          .set_attribute("inverse", attributes.inverse)
          .set_output("y", y),
      context);
}

}  // namespace kernelgate
