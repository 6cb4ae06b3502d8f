#pragma once

#include "kernelgate/context.h"
#include "verify/problem.h"

namespace kernelgate::verify {

/// Sets every bit, which makes a NaN in each floating-point type.
void poison(const Backend& backend, const Tensor& tensor);

/// A problem copied into a backend's memory, ready to run. Fresh outputs are poisoned, so an
/// element that the kernel skips is seen.
class StagedCall {
 public:
  StagedCall(const Problem& problem, const std::shared_ptr<const Backend>& backend, int threads);

  void run() { context_.run(call_); }
  /// Runs once, and returns the seconds that it took on the device.
  double time();
  /// Waits, and gives the outputs on the host. They are valid until the next run.
  Tensors outputs();
  /// The size of all the distinct buffers.
  std::int64_t working_set() const { return working_set_; }

 private:
  Tensor allocate(const TensorType& type, bool on_host);
  Tensors upload_inputs(const Problem& problem);
  Tensors prepare_outputs(const Problem& problem);

  Context context_;
  bool misaligned_;
  std::int64_t buffers_ = 0;
  std::int64_t working_set_ = 0;
  Tensors inputs_;
  Tensors outputs_;
  Call call_;
};

}  // namespace kernelgate::verify
