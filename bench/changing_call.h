#pragma once

#include <random>

#include "bench/sampler.h"
#include "verify/execute/kernel_run.h"

namespace kernelgate::bench {

/// Catches a kernel that looks fast because it skips work on buffers that it has seen. The inputs
/// change before the timing and during it, and the outputs must have followed when it ends.
class ChangingCall {
 public:
  /// Runs `call` once on other data, and then restores the case's. `call` must outlive this.
  ChangingCall(verify::CaseInputs inputs, verify::StagedCall& call, const Backend& backend);

  /// A timer that changes the call a little first. It may not outlive this object.
  Timer before(Timer timer);

  /// Changes the call, runs it once more, and makes `judgement` a failure if its outputs are wrong.
  void check(const verify::BackendUnderTest& tested, const verify::RunOptions& options,
             reports::Judgement& judgement);

 private:
  void change();
  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(chance_() % end); }

  /// What the buffers hold, unless the kernel works in place.
  verify::CaseInputs inputs_;
  verify::StagedCall& call_;
  const Backend& backend_;
  std::string main_input_;
  std::mt19937_64 chance_{std::random_device()()};
};

}  // namespace kernelgate::bench
