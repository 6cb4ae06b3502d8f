// Row by row, from the parts of dropout and layer_norm.
#include "kernelgate/ops/fused_dropout_add_layer_norm.h"
#include "kernels/eigen/backend.h"
#include "kernels/eigen/dropout.h"
#include "kernels/eigen/layer_norm.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void fused_forward(Context& context, const Call& call) {
  using C = Compute<T>;
  const Array<C> x_bias = columns<T>(call.inputs("x_bias"), normalized_rows(call).width, C{0});
  const Tensor& sum = call.output("sum");
  normalize<T>(context, call, [&](Interval range, Array<C>& row) {
    if (!call.flag("is_test")) draw_mask(call, range);
    row = load<T>(call.input("x"), range) + x_bias;
    drop(call, call.outputs("mask"), range, row);
    store<T>(sum, range, load<T>(call.input("residual"), range) + row);
    row = load<T>(sum, range);
  });
}

template <class T>
void fused_gradient(Context& context, const Call& call) {
  using C = Compute<T>;
  const Array<C> dx_bias = differentiate<T>(context, call, call.input("sum"), 1,
                                            [&](Interval range, const auto& dresidual, auto sums) {
                                              thread_local Array<C> row;
                                              row = dresidual;
                                              if (call.has_output("dresidual"))
                                                store<T>(call.output("dresidual"), range, row);
                                              drop(call, call.inputs("mask"), range, row);
                                              if (call.has_output("dx"))
                                                store<T>(call.output("dx"), range, row);
                                              sums += row;
                                            });
  store_columns<T, C>(call.outputs("dx_bias"), dx_bias);
}

}  // namespace

void add_fused_dropout_add_layer_norm(Backend& backend) {
  add_float_kernels(backend, fused_dropout_add_layer_norm_schema(),
                    {fused_forward<float>, fused_forward<double>, fused_forward<Float16>,
                     fused_forward<BFloat16>});
  add_float_kernels(backend, fused_dropout_add_layer_norm_grad_schema(),
                    {fused_gradient<float>, fused_gradient<double>, fused_gradient<Float16>,
                     fused_gradient<BFloat16>});
}

}  // namespace kernelgate::eigen
