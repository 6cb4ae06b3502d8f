#include "kernelgate/ops/swiglu.h"

namespace kernelgate {

const Schema& swiglu_schema() {
  static const Schema schema{
      .name = "swiglu",
      .inputs = {{"gate"}, {"up", TypeRule::storage, ShapeRule::like_main}},
      .outputs = {{.name = "y", .replaces = "gate"}},
  };
  return schema;
}

const Schema& swiglu_grad_schema() {
  static const Schema schema{
      .name = "swiglu_grad",
      .inputs = {{"gate"},
                 {"up", TypeRule::storage, ShapeRule::like_main},
                 {"dy", TypeRule::storage, ShapeRule::like_main}},
      .outputs = {{.name = "dgate", .replaces = "gate"}, {.name = "dup", .replaces = "up"}},
  };
  return schema;
}

void swiglu(const Tensor& gate, const Tensor& up, Tensor& y, Context* context) {
  run(Call(swiglu_schema()).set_input("gate", gate).set_input("up", up).set_output("y", y),
      context);
}

void swiglu_grad(const Tensor& gate, const Tensor& up, const Tensor& dy, Tensor& dgate, Tensor& dup,
                 Context* context) {
  run(Call(swiglu_grad_schema())
          .set_input("gate", gate)
          .set_input("up", up)
          .set_input("dy", dy)
          .set_output("dgate", dgate)
          .set_output("dup", dup),
      context);
}

}  // namespace kernelgate
