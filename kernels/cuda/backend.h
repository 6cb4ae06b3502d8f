// What the library has of `cuda` whether or not it is built with the toolkit.
#pragma once

#include "kernelgate/context.h"
#include "kernelgate/error.h"

namespace kernelgate {

inline Backend::Traits cuda_traits() {
  return {
      .name = "cuda", .device = Device::cuda, .description = "kernels on a GPU", .strict = true};
}

/// The GPU is full, or another process has it. That is no fault of a kernel's.
class GpuOccupied : public Error {
 public:
  using Error::Error;
};

/// The calling thread's, or 0 if the runtime cannot say.
int current_gpu();

/// `cuda` on the GPU that is current when it is first used, which is when the driver starts.
std::shared_ptr<Backend> make_backend_on_current_gpu();

/// The calling thread's context on its current GPU. Throws Error if there is none.
Context& default_cuda_context();

/// A backend of this name that says that it was built without the toolkit.
std::shared_ptr<Backend> make_backend_without_toolkit(const Backend::Traits& traits);

}  // namespace kernelgate
