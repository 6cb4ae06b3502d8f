#pragma once

#include <vector>

#include "kernelgate/context.h"
#include "kernels/cuda/gpu/status.h"
#include "kernels/cuda/grid.h"

#define KERNELGATE_CUDA kernelgate::cuda

namespace kernelgate::cuda {

/// One call's way to the GPU. All but fetch() return without waiting.
class Stream {
 public:
  /// `context` must be of the `cuda` backend, whose GPU is current while this lives.
  explicit Stream(Context& context);
  ~Stream();

  const GpuLimits& limits() const { return limits_; }
  cudaStream_t handle() const { return static_cast<cudaStream_t>(context_.options().stream); }
  /// The context's. A graph that is being captured gets memory of its own instead, which it
  /// allocates and frees at each launch, since it may outlive the context's.
  void* workspace(std::int64_t bytes);

  /// Defined in platform.cuh, for nvcc.
  template <class Kernel>
  void launch(const Grid& grid, const Kernel& kernel);

  void zero(void* memory, std::int64_t bytes) const {
    if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes, handle()), "cudaMemsetAsync");
  }

  /// Within the device.
  void copy(void* to, const void* from, std::int64_t bytes) const {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, handle()), "cudaMemcpyAsync");
  }

  /// Waits for the stream, and copies from the device to the host.
  void fetch(void* to, const void* from, std::int64_t bytes) const {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, handle()), "cudaMemcpyAsync");
    check(cudaStreamSynchronize(handle()), "cudaStreamSynchronize");
  }

 private:
  Context& context_;
  OnGpu current_;
  GpuLimits limits_;
  std::vector<void*> captured_scratch_;
};

}  // namespace kernelgate::cuda
