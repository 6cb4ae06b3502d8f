#pragma once

#include "kernelgate/context.h"
#include "verify/execute/guarded_buffer.h"
#include "verify/model/problem.h"

namespace kernelgate::verify {

/// A problem copied into a backend's memory, ready to run. Fresh outputs are poisoned, so an
/// element that the kernel skips is seen.
class StagedCall {
 public:
  StagedCall(const Problem& problem, const std::shared_ptr<const Backend>& backend, int threads,
             Guard guard = Guard::none);

  void run() { context_.run(call_); }
  /// Runs once, and returns the seconds that it took on the device.
  double time() { return time(context_); }
  /// The same buffers, with the kernel of another context on the same device.
  double time(Context& context);
  const ContextOptions& options() const { return context_.options(); }
  /// Waits, and gives the outputs on the host. They are valid until the next run. One that
  /// the kernel has made undefined, to say that it does not produce it, is left out.
  Tensors outputs();
  /// The names of those left out.
  std::vector<std::string> omitted() const;
  /// The size of all the distinct buffers.
  std::int64_t working_set() const;

  // After outputs(), each says what the kernel wrote to that it should not have, if anything.
  std::string damaged_band() const;
  std::string changed_input(const Problem& problem) const;

 private:
  Tensor allocate(std::string label, const TensorType& type, bool on_host, bool is_output);
  Tensors upload_inputs(const Problem& problem);
  Tensors prepare_outputs(const Problem& problem);

  Context context_;
  Guard guard_;
  bool misaligned_;
  std::vector<GuardedBuffer> buffers_;
  /// The inputs that are outputs too.
  std::set<std::string_view> replaced_;
  Tensors inputs_;
  Tensors outputs_;
  Call call_;
};

}  // namespace kernelgate::verify
