// Stands in for gpu/ in a build without the CUDA toolkit, or with KERNELGATE_NVCC off.
#include "kernels/cuda/backend.h"

namespace kernelgate {
namespace {

class NotBuilt final : public Backend {
 public:
  using Backend::Backend;
  std::string unavailable_reason() const override {
#ifdef KERNELGATE_WITHOUT_NVCC
    return "built with KERNELGATE_NVCC off, as ./run does where it finds no GPU";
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

Context& default_cuda_context() {
  thread_local Context context(make_cuda_backend());
  return context;
}

}  // namespace kernelgate
