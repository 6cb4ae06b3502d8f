#include "kernels/eigen/backend.h"

namespace kernelgate {

std::shared_ptr<Backend> make_eigen_backend() {
  auto backend = std::make_shared<Backend>(
      Backend::Traits{.name = "eigen", .description = "plain Eigen, as a portable baseline"});
#define KERNELGATE_EACH(file) eigen::add_##file(*backend);
#include "lists/eigen_kernels.inc"
#undef KERNELGATE_EACH
  return backend;
}

}  // namespace kernelgate
