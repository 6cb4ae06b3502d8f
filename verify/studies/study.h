// Cases that take many calls, because their faults do not show in one.
#pragma once

#include "verify/cases/case.h"
#include "verify/execute/kernel_run.h"

namespace kernelgate::verify {

/// The calls of one study on one backend, and their judgement so far.
class StudyRun {
 public:
  StudyRun(const Contender& contender, const RunOptions& options)
      : options_(options), all_{contender} {}

  struct CallResult {
    Tensors outputs;
    SignedErrors signed_errors;
  };

  /// Runs a call, and judges its values. `step` says which it is. Gives nothing once the verdict is
  /// settled, and the study then ends.
  std::optional<CallResult> call(const Problem& problem, std::string_view step);
  /// The same, without the values.
  std::optional<CallResult> call_unjudged(const Problem& problem, std::string_view step);

  /// call(), on the buffers of the first call that was made this way if its tensors fit them. A
  /// later call that the kernel declines is left out. Returns whether the study goes on.
  bool call_in_a_row(const Problem& problem, std::string_view step);

  void fail(reports::Check check, std::string message) { all_.fault(check, std::move(message)); }
  const reports::Judgement& judgement() const { return all_.judgement; }

 private:
  std::optional<CallResult> record(KernelRun one, std::string_view step);

  const RunOptions& options_;
  KernelRun all_;
  std::optional<StagedCall> staged_;
};

struct Study {
  /// The switch that marks its cases.
  std::string_view name;
  Shape shape;
  void (*run)(const Case&, std::uint64_t seed, StudyRun&);
  /// About how many times as long it takes as one call at its shape.
  int calls;
  /// Whether a kernel's path for views may have such a fault when its dense path has none.
  bool is_for_views_too = false;
};

const Study& rounding_bias_study();
// Every operator has these two. Past their first call, the message of a failure starts with this.
inline constexpr std::string_view kInALaterCall = "in a later call";
const Study& same_buffers_study();
const Study& changing_shapes_study();

/// For one of the operator's own studies.
bool is_worth_running(const Study& study, const Operator& op, DType dtype);

/// Makes each of the operator's factors from a half to all of its value.
void vary_factors(Problem& problem, std::uint64_t seed);

/// Null if the operator has none with that switch.
const Study* study_named(const Operator& op, std::string_view name);

/// Null for a case of one call.
const Study* study_of(const Case& description);

}  // namespace kernelgate::verify
