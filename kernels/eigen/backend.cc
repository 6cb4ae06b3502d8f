#include "kernels/eigen/backend.h"

namespace kernelgate {

std::shared_ptr<Backend> make_eigen_backend() {
  auto backend = std::make_shared<Backend>(
      Backend::Traits{.name = "eigen", .description = "plain Eigen, as a portable baseline"});
  eigen::add_scale(*backend);
  eigen::add_check_finite_and_unscale(*backend);
  eigen::add_update_loss_scaling(*backend);
  eigen::add_clip_by_norm(*backend);
  eigen::add_lamb(*backend);
  eigen::add_dropout(*backend);
  eigen::add_layer_norm(*backend);
  eigen::add_layer_norm_grad(*backend);
  eigen::add_column_sum(*backend);
  eigen::add_fused_dropout_add_layer_norm(*backend);
  return backend;
}

}  // namespace kernelgate
