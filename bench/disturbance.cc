#include "bench/disturbance.h"

#include <filesystem>
#include <fstream>

namespace kernelgate::bench {

double seconds_waited_for_a_core() {
  double nanoseconds = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    double running = 0;
    double waiting = 0;
    std::ifstream(thread.path() / "schedstat") >> running >> waiting;
    nanoseconds += waiting;
  }
  return nanoseconds * 1e-9;
}

Timer DisturbanceLog::watching(Timer timer) {
  // To wake a thread on an idle core takes tens of microseconds, and is part of a kernel's cost.
  static constexpr double kLongestWake = 200e-6;
  constexpr double kMostShare = 0.1;
  return [this, timer = std::move(timer), &calls = calls_.emplace_back()] {
    const double before = waited_();
    const double seconds = timer();
    calls.push_back(waited_() - before > std::max(kLongestWake, kMostShare * seconds));
    return seconds;
  };
}

std::vector<bool> DisturbanceLog::calm_rounds(std::size_t rounds) const {
  std::vector<bool> calm(rounds, true);
  for (const std::vector<bool>& calls : calls_) {
    for (std::size_t round = 0; round < rounds; ++round) {
      if (calls[calls.size() - rounds + round]) calm[round] = false;
    }
  }
  return calm;
}

CalmSamples sample_calmly(const std::string& name, std::span<const Timer> timers, double seconds,
                          const DisturbanceLog& log) {
  constexpr int kMostAttempts = 3;
  constexpr std::size_t kFewestCalm = 7;
  std::vector<Samples> kept(timers.size());
  for (int attempt = 1;; ++attempt) {
    std::vector<Samples> samples = sample_interleaved(name, timers, seconds);
    const std::vector<bool> calm = log.calm_rounds(samples.front().size());
    for (std::size_t round = 0; round < calm.size(); ++round) {
      for (std::size_t index = 0; calm[round] && index < kept.size(); ++index) {
        kept[index].push_back(samples[index][round]);
      }
    }
    if (kept.front().size() >= kFewestCalm) return {std::move(kept)};
    if (attempt == kMostAttempts) return {std::move(samples), true};
  }
}

}  // namespace kernelgate::bench
