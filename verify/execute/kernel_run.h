// One run of a kernel, and what is made of it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "verify/execute/staged_call.h"
#include "verify/judge/judge.h"

namespace kernelgate::verify {

/// A backend, and the level that it is held to.
struct BackendUnderTest {
  std::shared_ptr<const Backend> backend;
  Level level;
};

/// Without `level`, `strict` if the backend claims it and otherwise `standard`.
BackendUnderTest under_test(std::shared_ptr<const Backend> backend,
                            std::optional<Level> level = {});

/// For this thread and OpenMP's. A kernel or a framework that leaves flush-to-zero or a rounding
/// mode set must not change the references, the inputs or another kernel's results.
void reset_floating_point();

/// Told when a backend's code is about to run, and with null when that is over.
using Watch = std::function<void(const Backend*)>;

struct RunOptions {
  int threads = 0;
  Watch watch = [](const Backend* /*running*/) {};
  /// The outputs of a user's kernel that are not judged.
  std::vector<std::string> unchecked = {};
  double most_exact_work = kMostExactWork;
};

struct KernelRun {
  BackendUnderTest tested;
  reports::Judgement judgement = {};
  /// On the host; absent unless the kernel returned.
  std::optional<Tensors> outputs = {};
  /// Set it to have the signed errors added up.
  std::optional<SignedErrors> signed_errors = {};
  double most_exact_work = kMostExactWork;

  /// It has outputs.
  KernelOutputs to_judge();

  /// Fails it, unless the fault is one that its level allows.
  void fault(reports::Check check, std::string message, Level lowest_to_fail = Level::standard);
};

/// Runs the kernel, and checks all but the values. An exception from it becomes the verdict.
KernelRun run_kernel(const CaseInputs& inputs, const BackendUnderTest& tested, Guard guard,
                     const RunOptions& options);

/// The same on the buffers in `staged`, which must already hold the case. If there are none, it
/// leaves its own there.
KernelRun run_kernel(const CaseInputs& inputs, const BackendUnderTest& tested,
                     std::optional<StagedCall>& staged, const RunOptions& options,
                     Guard guard = Guard::start);

/// Takes the outputs that are not to be judged from a user's kernel. Throws Skipped if none is
/// left.
void drop_unchecked(KernelRun& run, const RunOptions& options);

/// Judges the values of those that have outputs. One that has failed another check keeps that
/// verdict, and gains only its wrong outputs.
void judge_values(const CaseInputs& inputs, std::span<KernelRun> runs);

/// The judgement that a backend gets when it could not give outputs.
reports::Judgement without_outputs(const Backend& backend, reports::Verdict verdict,
                                   std::string message);

/// Makes `all` cover one more run: the worse verdict, and the larger errors.
void merge(reports::Judgement& all, reports::Judgement next);

/// Whether no more runs could make the verdict or the level reached any worse.
bool is_settled(const reports::Judgement& judgement);

}  // namespace kernelgate::verify
