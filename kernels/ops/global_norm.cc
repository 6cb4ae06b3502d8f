#include "kernelgate/ops/global_norm.h"

namespace kernelgate {
namespace {

std::optional<TensorType> infer_norm(const Call& call) {
  return TensorType{compute_type(call.dtype()), {1}};
}

std::optional<TensorType> infer_found_infinite(const Call& /*call*/) {
  return TensorType{DType::boolean, {1}};
}

}  // namespace

const Schema& global_norm_schema() {
  static const Schema schema{
      .name = "global_norm",
      .inputs = {{.name = "xs", .presence = Presence::list}},
      .outputs = {{.name = "norm", .infer = infer_norm},
                  {.name = "found_infinite", .infer = infer_found_infinite}},
  };
  return schema;
}

void global_norm(std::span<const Tensor> xs, Tensor& norm, Tensor& found_infinite,
                 Context* context) {
  run(Call(global_norm_schema())
          .set_input("xs", xs)
          .set_output("norm", norm)
          .set_output("found_infinite", found_infinite),
      context);
}

}  // namespace kernelgate
