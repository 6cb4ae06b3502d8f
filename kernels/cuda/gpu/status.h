#pragma once

#include <cuda_runtime_api.h>

#include <string>
#include <string_view>

#include "kernels/cuda/backend.h"

namespace kernelgate::cuda {

/// Throws Error, naming the runtime function `call`, unless it succeeded.
inline void check(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  // The runtime also keeps the status, where the caller's next check would find it.
  static_cast<void>(cudaGetLastError());
  const std::string message = std::string(call) + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation || status == cudaErrorDevicesUnavailable) {
    throw GpuOccupied(message);
  }
  throw Error(message);
}

/// Makes a GPU the calling thread's current one for a scope.
class OnGpu {
 public:
  explicit OnGpu(int ordinal) : ordinal_(ordinal) {
    check(cudaGetDevice(&previous_), "cudaGetDevice");
    if (ordinal_ != previous_) check(cudaSetDevice(ordinal_), "cudaSetDevice");
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  /// A failure here is the GPU's own, which the next call reports.
  ~OnGpu() {
    if (ordinal_ != previous_) static_cast<void>(cudaSetDevice(previous_));
  }

 private:
  int ordinal_;
  int previous_ = 0;
};

}  // namespace kernelgate::cuda
