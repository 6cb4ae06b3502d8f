#include "bench/duel.h"

#include <chrono>
#include <cmath>

#include "reports/statistics.h"
#include "verify/staged_call.h"

namespace kernelgate::bench {
namespace {

constexpr double kSecondsPerCase = 3;
/// With fewer, the interval reaches out to the outliers.
constexpr std::size_t kFewestBlocksToGiveUp = 40;
constexpr double kSecondsPerBatch = 0.05;

}  // namespace

reports::Estimate duel(const std::array<Timer, 2>& timers, const DuelRules& rules, double seconds) {
  std::vector<double> ratios;
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  for (;;) {
    const std::vector<Samples> samples =
        sample_interleaved("duel", timers, kSecondsPerBatch, Order::drawn);
    // Two rounds have one call of each in either place, so going first is no advantage.
    for (std::size_t round = 0; round + 1 < samples[0].size(); round += 2) {
      const std::span first(&samples[0][round], 2);
      const std::span second(&samples[1][round], 2);
      ratios.push_back(std::sqrt(second[0] / first[0] * second[1] / first[1]));
    }
    // Stopping on the width alone, and never on the ratio, leaves the interval its confidence.
    const std::optional<reports::Estimate> time = reports::estimate_median(ratios, rules.risk);
    if (!time) continue;
    const bool is_narrow = time->high / time->low <= 1 + rules.width;
    if (is_narrow || (Clock::now() >= deadline && ratios.size() >= kFewestBlocksToGiveUp))
      return *time;
  }
}

reports::Estimate duel(const verify::Problem& problem, std::span<const verify::Contender> pair,
                       const DuelRules& rules, const TimingOptions& options) {
  verify::StagedCall call(problem, pair[0].backend, options.run.threads);
  Conditions conditions(pair[0].backend, call.working_set(), options);
  Context other(pair[1].backend, call.options());
  return duel({conditions.applied_to([&] { return call.time(); }),
               conditions.applied_to([&] { return call.time(other); })},
              rules, kSecondsPerCase);
}

}  // namespace kernelgate::bench
