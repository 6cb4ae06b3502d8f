#include "kernelgate/ops/layer_norm.h"
#include "kernels/eigen/backend.h"
#include "kernels/eigen/layer_norm.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void norm_forward(Context& context, const Call& call) {
  const Tensor& x = call.input("x");
  normalize<T>(context, call,
               [&x](Interval range, Array<Compute<T>>& row) { row = load<T>(x, range); });
}

}  // namespace

void add_layer_norm(Backend& backend) {
  add_float_kernels(
      backend, layer_norm_schema(),
      {norm_forward<float>, norm_forward<double>, norm_forward<Float16>, norm_forward<BFloat16>});
}

}  // namespace kernelgate::eigen
