#pragma once

#include <optional>
#include <span>
#include <vector>

#include "verify/runner.h"
#include "verify/selection.h"

namespace kernelgate::bench {

/// The ordinary case of each selected operator and type, on the selected shapes. Without any, they
/// are 512x1024 and 16384x2048; the quick profile times the second only for the headline cases.
std::vector<verify::Case> select_timed_cases(const Registry& registry,
                                             const verify::Selection& selection);

struct Measurement {
  reports::Judgement judgement;
  /// Absent unless the kernel passed. The caller fills in the subject.
  std::optional<reports::TimingResult> timing;
};

/// Checks the first contender and, if it passes, times it beside the roofline and the others.
Measurement check_and_time(const verify::Problem& problem,
                           std::span<const verify::Contender> contenders, int threads);

}  // namespace kernelgate::bench
