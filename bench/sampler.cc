#include "bench/sampler.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "reports/compare/statistics.h"

namespace kernelgate::bench {
namespace {

constexpr double kFewestRounds = 9;
constexpr double kMostRounds = 301;

class SilentReporter final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

double time_one_round(std::span<const Timer> contenders) {
  const auto start = std::chrono::steady_clock::now();
  for (const Timer& contender : contenders) {
    contender();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

std::vector<Samples> sample_interleaved(const std::string& name, std::span<const Timer> contenders,
                                        double seconds, Order order) {
  // The first round faults pages in and grows workspaces; the second says what a round costs.
  time_one_round(contenders);
  const double rounds =
      std::clamp(seconds / time_one_round(contenders), kFewestRounds, kMostRounds);

  std::vector<Samples> samples(contenders.size());
  std::mt19937 chance(std::random_device{}());
  const auto iterate = [&](benchmark::State& state) {
    for (std::size_t round = 0, first = 0; state.KeepRunning(); ++round) {
      if (order == Order::drawn && round % contenders.size() == 0) first = chance();
      for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
        const std::size_t next = (first + round + turn) % contenders.size();
        samples[next].push_back(contenders[next]());
      }
      state.SetIterationTime(samples.front().back());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), iterate)
      ->UseManualTime()
      ->Iterations(static_cast<benchmark::IterationCount>(rounds));
  SilentReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter, "all");
  benchmark::ClearRegisteredBenchmarks();
  return samples;
}

double median_ratio(const Samples& a, const Samples& b) {
  Samples ratios(a.size());
  std::ranges::transform(a, b, ratios.begin(), std::divides());
  return reports::median(ratios);
}

}  // namespace kernelgate::bench
