#include "verify/execute/kernel_run.h"

#include <cfenv>

#include "kernelgate/error.h"
#include "kernels/cuda/backend.h"
#include "verify/execute/framework_backend.h"
#include "verify/execute/interruption.h"

namespace kernelgate::verify {
namespace {

using reports::Check;
using reports::Judgement;
using reports::LevelReached;
using reports::Verdict;

/// A backend that does not is judged at both levels, and is not trusted to leave the floating-point
/// environment as it was.
bool claims_strict(const Backend& backend) {
  return backend.traits().strict;
}

void run_and_inspect(const CaseInputs& inputs, StagedCall& staged, KernelRun& result) {
  try {
    staged.run();
  } catch (const Skipped&) {
    // A kernel that has made its device fault has not declined the case. This then throws.
    staged.synchronize();
    throw;
  }
  result.outputs = staged.outputs();
  if (std::string damage = staged.damaged_band(); !damage.empty()) {
    result.fault(Check::bounds, std::move(damage));
  } else if (std::string change = staged.changed_input(inputs); !change.empty()) {
    result.fault(Check::inputs, std::move(change));
  } else {
    result.judgement.unchecked = staged.omitted();
  }
}

int severity(Verdict verdict) {
  if (is_failure(verdict)) return 3;
  if (!has_run(verdict)) return 2;
  return verdict == Verdict::advisory ? 1 : 0;
}

}  // namespace

void reset_floating_point() {
#pragma omp parallel
  std::fesetenv(FE_DFL_ENV);
}

BackendUnderTest under_test(std::shared_ptr<const Backend> backend, std::optional<Level> level) {
  const Level claimed = claims_strict(*backend) ? Level::strict : Level::standard;
  return {std::move(backend), level.value_or(claimed)};
}

KernelOutputs KernelRun::to_judge() {
  return {outputs.value_or(Tensors()), tested.level, signed_errors ? &*signed_errors : nullptr,
          false, most_exact_work};
}

void KernelRun::fault(Check check, std::string message, Level lowest_to_fail) {
  Judgement found;
  if (lowest_to_fail == Level::standard || tested.level == Level::strict) {
    found = {.verdict = Verdict::fail, .check = check, .message = std::move(message)};
  }
  if (!claims_strict(*tested.backend)) {
    found.reaches = lowest_to_fail == Level::standard ? LevelReached::none : LevelReached::standard;
  }
  merge(judgement, std::move(found));
}

Judgement without_outputs(const Backend& backend, Verdict verdict, std::string message) {
  Judgement judgement{.verdict = verdict, .message = std::move(message)};
  if (is_failure(verdict) && !claims_strict(backend)) judgement.reaches = LevelReached::none;
  return judgement;
}

KernelRun run_kernel(const CaseInputs& inputs, const BackendUnderTest& tested, Guard guard,
                     const RunOptions& options) {
  std::optional<StagedCall> staged;
  return run_kernel(inputs, tested, staged, options, guard);
}

KernelRun run_kernel(const CaseInputs& inputs, const BackendUnderTest& tested,
                     std::optional<StagedCall>& staged, const RunOptions& options, Guard guard) {
  const Backend& backend = *tested.backend;
  if (std::string reason = backend.unavailable_reason(); !reason.empty()) {
    return {tested, without_outputs(backend, Verdict::unavailable, std::move(reason))};
  }
  KernelRun result{.tested = tested, .most_exact_work = options.most_exact_work};
  try {
    backend.kernel(inputs.schema(), inputs.call().dtype());
    options.watch(&backend);
    // After a fault a GPU refuses even to allocate, so staging belongs in here too.
    if (!staged) staged.emplace(inputs, tested.backend, options.threads, guard);
    run_and_inspect(inputs, *staged, result);
    drop_unchecked(result, options);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Interrupted&) {
    throw;
  } catch (const GpuOccupied& error) {
    throw Error("the GPU is full, or in exclusive mode and taken (" + std::string(error.what()) +
                "). Each worker is one more process on it, so try --jobs 1");
  } catch (const OutOfBounds& error) {
    result.fault(Check::bounds, error.what());
  } catch (const Skipped& error) {
    result.judgement = {.verdict = error.verdict, .message = error.what(), .skipped = true};
  } catch (const UnsupportedError& error) {
    result.judgement = without_outputs(backend, Verdict::unsupported, error.what());
  } catch (const std::exception& error) {
    const bool gpu_had_failed = !staged && !backend.hardware().empty();
    const std::string start = gpu_had_failed ? "the GPU had already failed: " : "";
    result.judgement = without_outputs(backend, Verdict::crash, start + error.what());
    result.judgement.gpu_had_failed = gpu_had_failed;
  }
  if (!claims_strict(backend)) reset_floating_point();
  options.watch(nullptr);
  return result;
}

void drop_unchecked(KernelRun& run, const RunOptions& options) {
  if (!run.outputs || !is_external(*run.tested.backend)) return;
  for (const std::string& name : options.unchecked) {
    if (run.outputs->erase(name) == 0) continue;
    run.judgement.unchecked.push_back(name);
    if (!run.outputs->empty() || is_failure(run.judgement.verdict)) continue;
    run.outputs.reset();
    throw Skipped("its only output is unchecked");
  }
}

void judge_values(const CaseInputs& inputs, std::span<KernelRun> runs) {
  std::vector<KernelOutputs> results;
  for (KernelRun& run : runs) {
    if (!run.outputs) continue;
    results.push_back(run.to_judge());
    if (claims_strict(*run.tested.backend)) continue;
    results.push_back(at_other_level(results.back()));
  }
  std::vector<Judgement> judged = judge(inputs, results);
  auto next = judged.begin();
  for (KernelRun& run : runs) {
    if (!run.outputs) continue;
    if (is_failure(run.judgement.verdict)) {
      run.judgement.wrong_outputs = std::move(next->wrong_outputs);
      next += claims_strict(*run.tested.backend) ? 1 : 2;
      continue;
    }
    next->unchecked = std::move(run.judgement.unchecked);
    run.judgement = std::move(*next++);
    if (claims_strict(*run.tested.backend)) continue;
    run.judgement.reaches = level_reached(run.tested.level, run.judgement, *next++);
  }
}

void merge(Judgement& all, Judgement next) {
  if (severity(next.verdict) > severity(all.verdict)) std::swap(all, next);
  all.limit_used = std::max(all.limit_used, next.limit_used);
  all.max_ulp = std::max(all.max_ulp, next.max_ulp);
  all.margin_used = std::max(all.margin_used, next.margin_used);
  all.sampled_used = std::max(all.sampled_used, next.sampled_used);
  if (is_failure(all.verdict)) all.sensitivity.clear();
  all.repeatable = all.repeatable && next.repeatable;
  if (all.unchecked.empty()) all.unchecked = std::move(next.unchecked);
  all.screened.merge(next.screened);
  if (next.reaches)
    all.reaches = std::min(*next.reaches, all.reaches.value_or(LevelReached::strict));
  for (const auto& [output, k] : next.k_needed) {
    all.k_needed[output] = std::max(all.k_needed[output], k);
  }
}

bool is_settled(const Judgement& judgement) {
  return !has_run(judgement.verdict) ||
         (is_failure(judgement.verdict) && judgement.reaches != LevelReached::standard);
}

}  // namespace kernelgate::verify
