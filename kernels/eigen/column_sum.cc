#include "kernelgate/ops/column_sum.h"
#include "kernels/eigen/arrays.h"
#include "kernels/eigen/backend.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void sum_columns(Context& context, const Call& call) {
  const Tensor& x = call.input("x");
  const std::int64_t width = x.shape()[1];
  if (width == 0) return;
  const auto add_row = [&](std::int64_t row, auto sums) {
    sums += load<T>(x, {row * width, (row + 1) * width});
  };
  store<T>(call.output("y"), {0, width},
           sum_rows<Compute<T>>(context, x.shape()[0], width, add_row));
}

}  // namespace

void add_column_sum(Backend& backend) {
  add_float_kernels(
      backend, column_sum_schema(),
      {sum_columns<float>, sum_columns<double>, sum_columns<Float16>, sum_columns<BFloat16>});
}

}  // namespace kernelgate::eigen
