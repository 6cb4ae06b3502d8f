#include "kernelgate/ops/check_finite_and_unscale.h"

namespace kernelgate {
namespace {

std::optional<TensorType> infer_flag(const Call& /*call*/) {
  return TensorType{DType::boolean, {1}};
}

}  // namespace

const Schema& check_finite_and_unscale_schema() {
  static const Schema schema{
      .name = "check_finite_and_unscale",
      .inputs = {{.name = "xs", .presence = Presence::list},
                 {"scale", TypeRule::compute, ShapeRule::scalar}},
      .outputs = {{.name = "ys", .replaces = "xs", .presence = Presence::list},
                  {.name = "found_infinite", .infer = infer_flag}},
  };
  return schema;
}

void check_finite_and_unscale(std::span<const Tensor> xs, const Tensor& scale, std::span<Tensor> ys,
                              Tensor& found_infinite, Context* context) {
  run(Call(check_finite_and_unscale_schema())
          .set_input("xs", xs)
          .set_input("scale", scale)
          .set_output("ys", ys)
          .set_output("found_infinite", found_infinite),
      context);
}

}  // namespace kernelgate
