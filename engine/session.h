#pragma once

#include "engine/engine.h"
#include "engine/workers/dispatcher.h"
#include "verify/sweep/selection.h"

namespace kernelgate::engine {

/// Groups the failures of a run that has ended. Throws Error if no case fitted the request.
reports::Results finished(reports::Results results);

/// One run: its options with their names looked up, its workers, and the results so far.
class Session {
 public:
  /// Its arguments must outlive it. Throws Error for an unknown name.
  Session(const Options& options, const RunEnvironment& environment,
          IdleThreads idle_threads = IdleThreads::sleep);

  const Options& options() const { return options_; }
  const RunEnvironment& environment() const { return environment_; }
  const verify::Operators& operators() const { return environment_.operators; }
  const Registry& registry() const { return registry_; }
  const verify::Selection& selection() const { return selection_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  reports::Results& results() { return results_; }

  /// The named backends and the plug-ins, which must be available; without any, `fallback`. Once
  /// one plug-in is named, the others are left out. A device among them is entered in the results.
  std::vector<verify::BackendUnderTest> tested_backends(
      std::span<const std::shared_ptr<const Backend>> fallback);
  /// The selection, without the operators that none of `backends` has, unless the user named
  /// some.
  verify::Selection selection_for(std::span<const verify::BackendUnderTest> backends) const;
  /// The cases that the options name by id.
  std::vector<verify::Case> named_cases() const;
  /// The named cases, or else the ones that are usually timed.
  std::vector<verify::Case> timed_cases(std::span<const verify::BackendUnderTest> backends,
                                        Fidelity fidelity) const;
  /// Whether the options' operators and types let this through. If not, it says that `source` is
  /// left out.
  bool wants(const verify::Operator& op, DType dtype, std::string_view source) const;
  /// Notes that an operator refused a case to be timed. Throws Error if the user named the case.
  void pass_over(const std::string& refusal) const;

  /// The run's options, with just these cases.
  Options options_to_repeat(std::span<const reports::Subject> cases) const;
  /// What the user types to verify these cases again.
  std::string replay_of(std::span<const reports::Subject> cases,
                        const verify::BackendUnderTest& tested) const;
  /// The result of a case, with the command that repeats it.
  reports::AccuracyResult result_of(reports::Subject subject,
                                    const verify::BackendUnderTest& tested,
                                    reports::Judgement judgement) const;
  /// `command` and its arguments, as the user would type them.
  std::string command_line(std::string command, std::vector<std::string> arguments) const;

  reports::Results finish();

 private:
  bool is_plugin(const Backend& backend) const;

  const Options& options_;
  /// The options without their cases, which may be too many to copy for each replay.
  Options replayed_;
  const RunEnvironment& environment_;
  Registry registry_;
  Dispatcher dispatcher_;
  verify::Selection selection_;
  reports::Results results_;
};

bool any_supports(std::span<const verify::BackendUnderTest> backends, const Schema& schema,
                  DType dtype);

}  // namespace kernelgate::engine
