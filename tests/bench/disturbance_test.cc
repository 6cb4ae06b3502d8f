#include "bench/disturbance.h"

#include <gmock/gmock.h>

#include "bench/paired_timing.h"

namespace kernelgate::testing {
namespace {

/// Calls of 0.1 ms, except that those which `is_held` picks by their number wait 8 ms for a core.
class SharedMachine : public ::testing::Test {
 protected:
  std::array<bench::Timer, 2> timers(const std::function<bool(int)>& is_held) {
    const bench::Timer timer = [this, is_held] {
      const double wait = is_held(calls_++) ? 8e-3 : 0;
      waited_ += wait;
      return 1e-4 + wait;
    };
    return {log.watching(timer), log.watching(timer)};
  }

  std::function<double()> waited = [this] { return waited_; };
  bench::DisturbanceLog log{waited};

 private:
  double waited_ = 0;
  int calls_ = 0;
};

TEST_F(SharedMachine, ABusySpellIsSampledAgainAndLeavesNoTrace) {
  const auto [samples, disturbed] =
      bench::sample_calmly("spell", timers([](int call) { return call < 27; }), 0, log);
  EXPECT_FALSE(disturbed);
  EXPECT_THAT(samples, ::testing::Each(::testing::Each(1e-4)));
}

TEST_F(SharedMachine, OneThatStaysBusyGivesADisturbedTimingAndNoRatio) {
  const auto held = timers([](int /*call*/) { return true; });
  EXPECT_TRUE(bench::sample_calmly("busy", held, 0, log).disturbed);
  EXPECT_FALSE(bench::time_pair(held, {0.05, 0.05}, 0, waited));
}

}  // namespace
}  // namespace kernelgate::testing
