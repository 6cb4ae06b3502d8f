#include "kernelgate/ops/softmax.h"

#include "kernels/ops/rows.h"

namespace kernelgate {
namespace {

void check_softmax(const Call& call) {
  last_axis_rows(call);
}

}  // namespace

const Schema& softmax_schema() {
  static const Schema schema{
      .name = "softmax",
      .inputs = {{"x"}},
      .attributes = {{"log", AttributeKind::boolean, SoftmaxAttributes().log}},
      .outputs = {{.name = "y", .replaces = "x"}},
      .check = check_softmax,
  };
  return schema;
}

const Schema& softmax_grad_schema() {
  static const Schema schema{
      .name = "softmax_grad",
      .inputs = {{"y"}, {"dy", TypeRule::storage, ShapeRule::like_main}},
      .attributes = softmax_schema().attributes,
      .outputs = {{.name = "dx", .replaces = "dy"}},
      .check = check_softmax,
  };
  return schema;
}

void softmax(const Tensor& x, Tensor& y, const SoftmaxAttributes& attributes, Context* context) {
  run(Call(softmax_schema())
          .set_input("x", x)
          .set_attribute("log", attributes.log)
          .set_output("y", y),
      context);
}

void softmax_grad(const Tensor& y, const Tensor& dy, Tensor& dx,
                  const SoftmaxAttributes& attributes, Context* context) {
  run(Call(softmax_grad_schema())
          .set_input("y", y)
          .set_input("dy", dy)
          .set_attribute("log", attributes.log)
          .set_output("dx", dx),
      context);
}

}  // namespace kernelgate
