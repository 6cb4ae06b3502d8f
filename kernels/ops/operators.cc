// The list of built-in operators.
#include "kernelgate/kernelgate.h"

namespace kernelgate {

Registry make_registry(std::string_view simd) {
  Registry registry;
  registry.add_operator(scale_schema());
  registry.add_operator(check_finite_and_unscale_schema());
  registry.add_operator(update_loss_scaling_schema());
  registry.add_operator(clip_by_norm_schema());
  registry.add_operator(lamb_schema());
  registry.add_operator(dropout_schema());
  registry.add_operator(dropout_grad_schema());
  registry.add_operator(layer_norm_schema());
  registry.add_operator(layer_norm_grad_schema());
  registry.add_operator(column_sum_schema());
  registry.add_operator(fused_dropout_add_layer_norm_schema());
  registry.add_operator(fused_dropout_add_layer_norm_grad_schema());
  registry.add_backend(make_cpu_backend(simd));
  registry.add_backend(make_cuda_backend());
  return registry;
}

}  // namespace kernelgate
