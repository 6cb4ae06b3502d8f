#include "kernelgate/ops/gelu.h"

namespace kernelgate {

const Schema& gelu_schema() {
  static const Schema schema{
      .name = "gelu",
      .inputs = {{"x"}},
      .attributes = {{"approximate", AttributeKind::choice, 0, {}, {"none", "tanh"}}},
      .outputs = {{.name = "y", .replaces = "x"}},
  };
  return schema;
}

const Schema& gelu_grad_schema() {
  static const Schema schema{
      .name = "gelu_grad",
      .inputs = {{"x"}, {"dy", TypeRule::storage, ShapeRule::like_main}},
      .attributes = gelu_schema().attributes,
      .outputs = {{.name = "dx", .replaces = "dy"}},
  };
  return schema;
}

void gelu(const Tensor& x, Tensor& y, const GeluAttributes& attributes, Context* context) {
  run(Call(gelu_schema())
          .set_input("x", x)
          .set_attribute("approximate", static_cast<int>(attributes.approximate))
          .set_output("y", y),
      context);
}

void gelu_grad(const Tensor& x, const Tensor& dy, Tensor& dx, const GeluAttributes& attributes,
               Context* context) {
  run(Call(gelu_grad_schema())
          .set_input("x", x)
          .set_input("dy", dy)
          .set_attribute("approximate", static_cast<int>(attributes.approximate))
          .set_output("dx", dx),
      context);
}

}  // namespace kernelgate
