#include "bench/paired_timing.h"

#include <chrono>
#include <cmath>

#include "bench/changing_call.h"
#include "reports/compare/statistics.h"
#include "verify/execute/staged_call.h"

namespace kernelgate::bench {
namespace {

constexpr double kSecondsPerPair = 3;
/// With fewer blocks, the confidence interval reaches out to the outliers.
constexpr std::size_t kFewestBlocksToGiveUp = 40;
constexpr double kSecondsPerBatch = 0.05;

/// Other work slows both sides alike, and the median bears that. But where threads spin for one
/// that has no core, every call takes whole slices of the scheduler's, and any two look the same.
bool is_timed_by_scheduler(const std::vector<Samples>& samples, double waited) {
  constexpr double kShortestTwoSlices = 2e-3;
  const double round = reports::median(samples[0]) + reports::median(samples[1]);
  return round >= 2 * kShortestTwoSlices &&
         waited >= 0.8 * round * static_cast<double>(samples[0].size());
}

}  // namespace

std::optional<reports::Estimate> time_pair(const std::array<Timer, 2>& timers,
                                           const StoppingRule& rule, double seconds,
                                           const std::function<double()>& waited) {
  std::vector<double> ratios;
  int batches = 0;
  int disturbed_batches = 0;
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  for (;;) {
    const double waited_before = waited();
    const std::vector<Samples> samples =
        sample_interleaved("pair", timers, kSecondsPerBatch, Order::drawn);
    ++batches;
    disturbed_batches += is_timed_by_scheduler(samples, waited() - waited_before) ? 1 : 0;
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
    const bool is_late = Clock::now() >= deadline && ratios.size() >= kFewestBlocksToGiveUp;
    const bool is_calm = 2 * disturbed_batches < batches;
    if (is_late || (is_narrow && is_calm)) return is_calm ? time : std::nullopt;
  }
}

std::optional<reports::Estimate> time_pair(const verify::CaseInputs& inputs,
                                           std::span<const verify::BackendUnderTest> pair,
                                           const StoppingRule& rule, const TimingOptions& options,
                                           std::span<reports::Judgement> judgements) {
  verify::StagedCall call(inputs, pair[0].backend, options.run.threads);
  Conditions conditions(pair[0].backend, call.working_set(), options);
  Context other(pair[1].backend, call.options());
  ChangingCall changing(inputs, call, *pair[0].backend);
  const auto prepared = [&](Timer timer) {
    return conditions.applied_to(changing.before(std::move(timer)));
  };
  const std::optional<reports::Estimate> ratio =
      time_pair({prepared([&] { return call.time(); }), prepared([&] { return call.time(other); })},
                rule, kSecondsPerPair);
  for (std::size_t side = 0; side < pair.size(); ++side) {
    changing.check(pair[side], options.run, judgements[side]);
  }
  const bool has_failed =
      std::ranges::any_of(judgements, reports::is_failure, &reports::Judgement::verdict);
  return has_failed ? std::nullopt : ratio;
}

}  // namespace kernelgate::bench
