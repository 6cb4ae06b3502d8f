#include "kernelgate/ops/layer_norm.h"
#include "kernels/eigen/backend.h"
#include "kernels/eigen/layer_norm.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void norm_backward(Context& context, const Call& call) {
  differentiate<T>(context, call, call.input("x"), 0,
                   [&](Interval range, const auto& dx, auto /*sums*/) {
                     if (call.has_output("dx")) store<T>(call.output("dx"), range, dx);
                   });
}

}  // namespace

void add_layer_norm_grad(Backend& backend) {
  add_float_kernels(backend, layer_norm_grad_schema(),
                    {norm_backward<float>, norm_backward<double>, norm_backward<Float16>,
                     norm_backward<BFloat16>});
}

}  // namespace kernelgate::eigen
