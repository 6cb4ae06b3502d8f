#include "bench/paired_timing.h"

#include <chrono>
#include <cmath>

#include "reports/compare/statistics.h"
#include "verify/execute/staged_call.h"

namespace kernelgate::bench {
namespace {

constexpr double kSecondsPerPair = 3;
/// With fewer, the interval reaches out to the outliers.
constexpr std::size_t kFewestBlocksToGiveUp = 40;
constexpr double kSecondsPerBatch = 0.05;

}  // namespace

reports::Estimate time_pair(const std::array<Timer, 2>& timers, const StoppingRule& rule,
                            double seconds) {
  std::vector<double> ratios;
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  for (;;) {
    const std::vector<Samples> samples =
        sample_interleaved("pair", timers, kSecondsPerBatch, Order::drawn);
    // Two rounds have one call of each in either place, so going first is no advantage.
    for (std::size_t round = 0; round + 1 < samples[0].size(); round += 2) {
      const std::span first(&samples[0][round], 2);
      const std::span second(&samples[1][round], 2);
      ratios.push_back(std::sqrt(second[0] / first[0] * second[1] / first[1]));
    }
    // Stopping on the width alone, and never on the ratio, leaves the interval its confidence.
    const std::optional<reports::Estimate> time = reports::estimate_median(ratios, rule.risk);
    if (!time) continue;
    const bool is_narrow = time->high / time->low <= 1 + rule.width;
    if (is_narrow || (Clock::now() >= deadline && ratios.size() >= kFewestBlocksToGiveUp))
      return *time;
  }
}

reports::Estimate time_pair(const verify::Problem& problem, std::span<const verify::Contender> pair,
                            const StoppingRule& rule, const TimingOptions& options) {
  verify::StagedCall call(problem, pair[0].backend, options.run.threads);
  Conditions conditions(pair[0].backend, call.working_set(), options);
  Context other(pair[1].backend, call.options());
  return time_pair({conditions.applied_to([&] { return call.time(); }),
                    conditions.applied_to([&] { return call.time(other); })},
                   rule, kSecondsPerPair);
}

}  // namespace kernelgate::bench
