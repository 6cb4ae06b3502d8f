#include "kernelgate/ops/layer_norm.h"
#include "kernels/eigen/backend.h"
#include "kernels/eigen/layer_norm.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void forward(Context& context, const Call& call) {
  const Tensor& x = call.input("x");
  normalize<T>(context, call,
               [&x](Interval range, Array<Compute<T>>& row) { row = load<T>(x, range); });
}

}  // namespace

void add_layer_norm(Backend& backend) {
  add_float_kernels(backend, layer_norm_schema(),
                    {forward<float>, forward<double>, forward<Float16>, forward<BFloat16>});
}

}  // namespace kernelgate::eigen
