#pragma once

#include <any>

#include "kernelgate/error.h"
#include "reports/model/results.h"
#include "verify/execute/external_backend.h"
#include "verify/execute/strided_view.h"
#include "verify/model/case_inputs.h"

namespace kernelgate::verify {

/// The framework has seen the kernel pass the end of a tensor.
class OutOfBounds : public Error {
 public:
  using Error::Error;
};

/// One call of a framework's function.
struct FrameworkCall {
  const Call& call;
  /// These stand in for some of its inputs.
  const Views& views;
  const Manner& manner;
  /// Their forward passes run between this call's two passes, and their backward passes before this
  /// call's results are read.
  std::vector<const Call*> others = {};
};

/// A user's kernels that take a framework's own tensors, which need not be dense.
class FrameworkBackend : public ExternalBackend {
 public:
  using ExternalBackend::ExternalBackend;

  /// It may leave what it likes in `kept`, and finds that again in the next call on the same
  /// buffers.
  virtual void run_staged(const FrameworkCall& staged, std::any& kept) const = 0;

  /// Whether its tensors may lie at any multiple of their elements' size.
  virtual bool takes_misaligned() const = 0;

  /// What its calls so far have been like.
  virtual reports::ExternalKernels seen() const = 0;
};

/// Null for any other.
inline const FrameworkBackend* as_framework(const Backend& backend) {
  return dynamic_cast<const FrameworkBackend*>(&backend);
}

}  // namespace kernelgate::verify
