#include "bench/paired_timing.h"

#include <chrono>
#include <cmath>

#include "bench/changing_call.h"
#include "reports/compare/statistics.h"
#include "verify/execute/staged_call.h"

namespace kernelgate::bench {
namespace {

constexpr double kSecondsPerPair = 3;
/// With fewer, the interval reaches out to the outliers.
constexpr std::size_t kFewestBlocksToGiveUp = 40;
constexpr double kSecondsPerBatch = 0.05;

}  // namespace

std::optional<reports::Estimate> time_pair(const std::array<Timer, 2>& timers,
                                           const StoppingRule& rule, double seconds,
                                           const DisturbanceLog& log) {
  std::vector<double> ratios;
  std::size_t disturbed_blocks = 0;
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  for (;;) {
    const std::vector<Samples> samples =
        sample_interleaved("pair", timers, kSecondsPerBatch, Order::drawn);
    const std::vector<bool> calm = log.calm_rounds(samples[0].size());
    // Two rounds have one call of each in either place, so going first is no advantage.
    for (std::size_t round = 0; round + 1 < samples[0].size(); round += 2) {
      if (!calm[round] || !calm[round + 1]) {
        ++disturbed_blocks;
        continue;
      }
      const std::span first(&samples[0][round], 2);
      const std::span second(&samples[1][round], 2);
      ratios.push_back(std::sqrt(second[0] / first[0] * second[1] / first[1]));
    }
    // Stopping on the width alone, and never on the ratio, leaves the interval its confidence.
    const std::optional<reports::Estimate> time = reports::estimate_median(ratios, rule.risk);
    if (time && time->high / time->low <= 1 + rule.width) return time;
    if (Clock::now() < deadline) continue;
    if (time && ratios.size() >= kFewestBlocksToGiveUp) return time;
    if (disturbed_blocks >= kFewestBlocksToGiveUp) return std::nullopt;
  }
}

std::optional<reports::Estimate> time_pair(const verify::Problem& problem,
                                           std::span<const verify::Contender> pair,
                                           const StoppingRule& rule, const TimingOptions& options,
                                           std::span<reports::Judgement> judgements) {
  verify::StagedCall call(problem, pair[0].backend, options.run.threads);
  Conditions conditions(pair[0].backend, call.working_set(), options);
  Context other(pair[1].backend, call.options());
  ChangingCall changing(problem, call, *pair[0].backend);
  DisturbanceLog log;
  const auto prepared = [&](Timer timer) {
    return log.watching(conditions.applied_to(changing.before(std::move(timer))));
  };
  const std::optional<reports::Estimate> ratio =
      time_pair({prepared([&] { return call.time(); }), prepared([&] { return call.time(other); })},
                rule, kSecondsPerPair, log);
  for (std::size_t side = 0; side < pair.size(); ++side) {
    changing.check(pair[side], judgements[side]);
  }
  const bool has_failed =
      std::ranges::any_of(judgements, reports::is_failure, &reports::Judgement::verdict);
  return has_failed ? std::nullopt : ratio;
}

}  // namespace kernelgate::bench
