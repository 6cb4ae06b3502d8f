// What the library has of `cuda` whether or not it is built with the toolkit.
#pragma once

#include "kernelgate/context.h"

namespace kernelgate {

inline Backend::Traits cuda_traits() {
  return {
      .name = "cuda", .device = Device::cuda, .description = "kernels on a GPU", .strict = true};
}

/// The calling thread's context on its current GPU. Throws Error if there is none.
Context& default_cuda_context();

/// A backend of this name that says that it was built without the toolkit.
std::shared_ptr<Backend> make_backend_without_toolkit(const Backend::Traits& traits);

}  // namespace kernelgate
