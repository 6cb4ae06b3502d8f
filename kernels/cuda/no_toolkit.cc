// Stands in for gpu/ in a build without the CUDA toolkit, or without its compiler.
#include "kernels/cuda/backend.h"

namespace kernelgate {
namespace {

class NotBuilt final : public Backend {
 public:
  using Backend::Backend;
  std::string unavailable_reason() const override {
#ifdef KERNELGATE_WITHOUT_NVCC
    return KERNELGATE_WITHOUT_NVCC;
#else
    return "built without the CUDA toolkit";
#endif
  }
};

}  // namespace

std::shared_ptr<Backend> make_backend_without_toolkit(const Backend::Traits& traits) {
  return std::make_shared<NotBuilt>(traits);
}

std::shared_ptr<Backend> make_cuda_backend(int /*gpu*/) {
  return make_backend_without_toolkit(cuda_traits());
}

std::shared_ptr<Backend> make_backend_on_current_gpu() {
  return make_cuda_backend();
}

int current_gpu() {
  return 0;
}

Context& default_cuda_context() {
  thread_local Context context(make_cuda_backend());
  return context;
}

}  // namespace kernelgate
