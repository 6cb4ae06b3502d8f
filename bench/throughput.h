#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bench/conditions.h"
#include "verify/execute/runner.h"
#include "verify/sweep/selection.h"

namespace kernelgate::bench {

/// The ordinary case of each selected operator and type, on the selected shapes. Without any, they
/// are 512x1024 and 16384x2048; the shorter profiles time the second only for the headline cases.
/// An emulator, which is far slower, takes 4096x1024.
std::vector<verify::Case> select_timed_cases(const verify::Operators& operators,
                                             const verify::Selection& selection, Fidelity fidelity);

struct Measurement {
  std::vector<reports::Judgement> judgements;
  /// Absent unless the first backend passed. The caller fills in the subject.
  std::optional<reports::TimingResult> timing;
};

/// The same case with so few rows that a core's own cache holds it, if this one is beyond every
/// cache.
std::optional<verify::Case> smaller_case_in_cache(verify::Case description);

/// Checks the first backend and, if it passes, times it beside the roofline and the others. An
/// emulator is timed alone, and its costs are counted. The first backend is also timed on
/// `in_cache`, if there is one.
Measurement check_and_time(const verify::CaseInputs& inputs,
                           std::span<const verify::BackendUnderTest> backends,
                           const TimingOptions& options,
                           const std::optional<verify::CaseInputs>& in_cache = {});

}  // namespace kernelgate::bench
