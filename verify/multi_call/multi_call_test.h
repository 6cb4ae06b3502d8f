// Cases that take many calls, because their faults do not show in one.
#pragma once

#include "verify/execute/kernel_run.h"
#include "verify/sweep/case.h"

namespace kernelgate::verify {

/// The calls of one test on one backend, and their judgement so far.
class MultiCallRun {
 public:
  MultiCallRun(const BackendUnderTest& tested, const RunOptions& options)
      : options_(options), all_{tested} {}

  struct CallResult {
    Tensors outputs;
    SignedErrors signed_errors;
  };

  /// Runs a call, and judges its values. `step` says which it is. Gives nothing once the verdict is
  /// settled, and the test then ends.
  std::optional<CallResult> call(const CaseInputs& inputs, std::string_view step);
  /// The same, without the values.
  std::optional<CallResult> call_unjudged(const CaseInputs& inputs, std::string_view step);

  /// call(), on the buffers of the first call that was made this way if its tensors fit them. A
  /// later call that the kernel declines is left out. Returns whether the test goes on.
  bool call_in_a_row(const CaseInputs& inputs, std::string_view step);

  void fail(reports::Check check, std::string message) { all_.fault(check, std::move(message)); }
  const reports::Judgement& judgement() const { return all_.judgement; }

 private:
  std::optional<CallResult> record(KernelRun run, std::string_view step);

  const RunOptions& options_;
  KernelRun all_;
  std::optional<StagedCall> staged_;
};

struct MultiCallTest {
  /// The switch that marks its cases.
  std::string_view name;
  Shape shape;
  void (*run)(const Case&, std::uint64_t seed, MultiCallRun&);
  /// About how many times as long it takes as one call at its shape.
  int calls;
  /// Whether a kernel's path for views may have such a fault when its dense path has none.
  bool is_for_views_too = false;
};

// Every operator has these two.
const MultiCallTest& same_buffers_test();
const MultiCallTest& changing_shapes_test();
/// For an operator whose signature has an invariant dimension.
const MultiCallTest& batch_invariance_test();

// These two know particular operators' arguments.
const MultiCallTest& mask_statistics_test();
/// For the four operators of an optimiser's step.
const MultiCallTest& training_steps_test();

/// For one of the operator's own multi-call tests.
bool is_worth_running(const MultiCallTest& test, const Operator& op, DType dtype);

/// Makes each of the operator's factors from a half to all of its value.
void vary_factors(CaseInputs& inputs, std::uint64_t seed);

/// Null if the operator has none with that switch.
const MultiCallTest* multi_call_test_named(const Operator& op, std::string_view name);

/// Null for a case of one call.
const MultiCallTest* multi_call_test_of(const Case& description);

}  // namespace kernelgate::verify
