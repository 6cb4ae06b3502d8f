// Two kernels on one case, timed against each other.
#pragma once

#include "bench/conditions.h"
#include "bench/disturbance.h"

namespace kernelgate::bench {

struct StoppingRule {
  /// How much the interval's high end may exceed its low one, as a fraction.
  double width = 0;
  /// The chance that the interval may miss the ratio.
  double risk = 0;
};

/// The second timer's time over the first's. It samples until the interval is narrow enough, or for
/// about `seconds` and some dozens of calls. It gives nothing if `waited` shows that the scheduler
/// set most of the times.
std::optional<reports::Estimate> time_pair(
    const std::array<Timer, 2>& timers, const StoppingRule& rule, double seconds,
    const std::function<double()>& waited = seconds_waited_for_a_core);

/// The same for two backends of one device, whose kernels get the very same buffers. One whose
/// outputs are wrong after it gets a failure in `judgements`, and there is then no ratio either.
std::optional<reports::Estimate> time_pair(const verify::CaseInputs& inputs,
                                           std::span<const verify::BackendUnderTest> pair,
                                           const StoppingRule& rule, const TimingOptions& options,
                                           std::span<reports::Judgement> judgements);

}  // namespace kernelgate::bench
