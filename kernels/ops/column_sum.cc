#include "kernelgate/ops/column_sum.h"

#include "kernelgate/error.h"

namespace kernelgate {
namespace {

void check_matrix(const Call& call) {
  const Shape& shape = call.input("x").shape();
  if (shape.rank() != 2) {
    throw ArgumentError(call.schema().name, "x",
                        "must be rows x columns, not of shape " + to_string(shape));
  }
}

std::optional<TensorType> infer_sums(const Call& call) {
  return TensorType{call.dtype(), {call.input("x").shape()[1]}};
}

}  // namespace

const Schema& column_sum_schema() {
  static const Schema schema{
      .name = "column_sum",
      .inputs = {{"x"}},
      .outputs = {{.name = "y", .infer = infer_sums}},
      .check = check_matrix,
  };
  return schema;
}

void column_sum(const Tensor& x, Tensor& y, Context* context) {
  run(Call(column_sum_schema()).set_input("x", x).set_output("y", y), context);
}

}  // namespace kernelgate
