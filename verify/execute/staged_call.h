#pragma once

#include <any>

#include "kernelgate/context.h"
#include "verify/execute/strided_view.h"
#include "verify/model/case_inputs.h"

namespace kernelgate::verify {

class FrameworkBackend;

/// A case copied into a backend's memory, ready to run. Fresh outputs are poisoned, so an
/// element that the kernel skips is seen.
class StagedCall {
 public:
  /// Throws Skipped for views or a manner of calling, unless the backend is a framework's.
  StagedCall(const CaseInputs& case_inputs, const std::shared_ptr<const Backend>& backend,
             int threads, Guard guard = Guard::none);

  /// Whether the case has the same tensors, by their types and shapes, and no views.
  bool fits(const CaseInputs& case_inputs) const;
  /// Gives the same buffers the inputs, and the call the attributes, of a case that fits. The
  /// outputs keep what the last run left in them.
  void refill(const CaseInputs& case_inputs);
  /// In the backend's memory.
  const Tensors& inputs() const { return inputs_; }
  /// The same, of the outputs that are not an input's buffer.
  const std::vector<Tensor>& fresh_outputs() const { return fresh_outputs_; }

  void run() { run(context_); }
  /// The same buffers, with the kernel of another context on the same device.
  void run(Context& context);
  /// Runs once, and returns the seconds that it took on the device.
  double time() { return time(context_); }
  double time(Context& context);
  const ContextOptions& options() const { return context_.options(); }
  /// Waits, and gives the outputs on the host. They are valid until the next run. One that
  /// the kernel has made undefined, to say that it does not produce it, is left out.
  Tensors outputs();
  /// Waits for the device. Throws Error if that has failed.
  void synchronize() { context_.backend().synchronize(context_); }
  /// The names of those left out.
  std::vector<std::string> omitted() const;
  /// The size of all the distinct buffers.
  std::int64_t working_set() const;

  // After outputs(), each says what the kernel wrote to that it should not have, if anything.
  std::string damaged_band() const;
  std::string changed_input(const CaseInputs& case_inputs) const;

 private:
  GuardedBuffer::Layout next_place(bool on_host, bool is_output) const;
  Tensor allocate(std::string label, const TensorType& type, bool on_host, bool is_output);
  Tensors upload_inputs(const CaseInputs& case_inputs);
  Tensors prepare_outputs(const CaseInputs& case_inputs);
  void run_on(const FrameworkBackend& framework);

  Context context_;
  Guard guard_;
  bool misaligned_;
  std::vector<GuardedBuffer> buffers_;
  /// The inputs that are outputs too.
  std::set<std::string_view> replaced_;
  Views views_;
  std::vector<Tensor> fresh_outputs_;
  Tensors inputs_;
  Tensors all_outputs_;
  /// Those of the call, where a kernel may make one undefined.
  Tensors outputs_;
  Call call_;
  std::any kept_;
  Manner manner_;
  /// For Manner::overlapping_calls.
  std::unique_ptr<StagedCall> second_;
};

}  // namespace kernelgate::verify
