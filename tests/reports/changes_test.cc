#include "reports/compare/changes.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "reports/compare/statistics.h"
#include "reports/render/findings.h"
#include "tests/support/results.h"

namespace kernelgate::testing {
namespace {

using reports::ChangeKind;
using reports::Results;
using reports::RunStatus;
using reports::SpeedVerdict;
using reports::Verdict;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(Statistics, TheIntervalOfAMedianHasTheRanksOfTheSignTest) {
  std::vector<double> ratios(100);
  std::iota(ratios.rbegin(), ratios.rend(), 1);
  // P(at most 39 heads in 100) is 0.0176, and P(at most 40) is 0.0284.
  const auto [ratio, low, high] =
      reports::estimate_median(ratios, 0.05).value_or(reports::Estimate());
  EXPECT_THAT((std::array{ratio, low, high}), ElementsAre(50.5, 40, 61));
  EXPECT_FALSE(reports::estimate_median({1, 2, 3, 4, 5}, 0.05));
  EXPECT_EQ(reports::estimate_median({1, 2, 3, 4, 5, 6}, 0.05).value_or(reports::Estimate()).high,
            6);
}

TEST(Statistics, SlowerNeedsBothTheEffectAndSignificance) {
  EXPECT_EQ(reports::speed_verdict_of({1.06, 1.01, 1.1}, 0.05), SpeedVerdict::slower);
  EXPECT_EQ(reports::speed_verdict_of({1.5, 0.99, 2}, 0.05), SpeedVerdict::inconclusive);
  EXPECT_EQ(reports::speed_verdict_of({1.04, 1.03, 1.06}, 0.05), SpeedVerdict::inconclusive);
  EXPECT_EQ(reports::speed_verdict_of({1.03, 1.02, 1.04}, 0.05), SpeedVerdict::same);
  EXPECT_EQ(reports::speed_verdict_of({0.9, 0.8, 0.99}, 0.05), SpeedVerdict::faster);
}

class TwoRuns : public ::testing::Test {
 protected:
  TwoRuns() {
    for (int number = 0; number < 20; ++number) {
      base.accuracy.push_back(a_result(number));
      base.timing.push_back(a_timing(number));
    }
    head = base;
  }

  Results compared() const { return compare_results(base, head, reports::kMinimumEffect); }

  std::vector<std::string> changes() const {
    std::vector<std::string> lines;
    for (const reports::Change& change : compared().changes) {
      lines.push_back(std::string(name_of(change.kind)) + ": " + change.detail);
    }
    return lines;
  }

  std::ptrdiff_t count(SpeedVerdict verdict) const {
    return std::ranges::count(compared().comparisons, verdict, &reports::Comparison::verdict);
  }

  Results base = a_run();
  Results head;
};

TEST_F(TwoRuns, ThatAreAlikePass) {
  EXPECT_EQ(status_of(compared()), RunStatus::passed);
  EXPECT_THAT(changes(), IsEmpty());
  EXPECT_EQ(count(SpeedVerdict::same), 20);
}

TEST_F(TwoRuns, AFailureIsKnownOnlyIfItIsOfTheSameKindAndLevel) {
  base.accuracy[3] = head.accuracy[3] = a_result(3, Verdict::fail, 7);
  EXPECT_EQ(status_of(compared()), RunStatus::passed);
  EXPECT_THAT(compared().failures, IsEmpty());

  head.accuracy[3].judgement.limit_used = 71;
  EXPECT_EQ(status_of(compared()), RunStatus::failed);
  head.accuracy[3] = base.accuracy[3];
  head.accuracy[3].judgement.check = reports::Check::bounds;
  EXPECT_EQ(status_of(compared()), RunStatus::failed);
  head.accuracy[3] = a_result(3, Verdict::crash);
  EXPECT_EQ(compared().failures.size(), 1);
  head.accuracy[3] = base.accuracy[3];
  head.accuracy[3].level = "standard";
  EXPECT_FALSE(compared().accuracy[3].known);
  head.accuracy[3] = a_result(3);
  EXPECT_THAT(changes(), ElementsAre("fixed: it failed, and now passes"));
  EXPECT_EQ(status_of(compared()), RunStatus::passed);
}

TEST_F(TwoRuns, AnErrorThatGrowsWithinItsLimitFails) {
  head.accuracy[0].judgement.limit_used = 0.3;
  head.accuracy[1].judgement.limit_used = 0.9;
  head.accuracy[2].judgement.k_needed["y"] = 5;
  head.accuracy[3].judgement.verdict = Verdict::advisory;
  EXPECT_THAT(changes(), ElementsAre("less_accurate: it passed, and is now advisory",
                                     "less_accurate: the share of the limit went from 0.10 to 0.90",
                                     "less_accurate: the K that y needs went from 0.00 to 5.00"));
  EXPECT_EQ(status_of(compared()), RunStatus::failed);
}

TEST_F(TwoRuns, AnErrorOnOtherInputsOrInstructionsIsInconclusive) {
  head.accuracy[1].judgement.limit_used = 0.9;
  head.origin().machine.simd = "avx512";
  EXPECT_THAT(changes(), ElementsAre(HasSubstr("but the SIMD targets, threads or devices differ")));
  head.origin().seed = 1;
  EXPECT_THAT(changes(), ElementsAre(HasSubstr("but the seeds differ")));
  EXPECT_EQ(status_of(compared()), RunStatus::passed);
}

TEST_F(TwoRuns, ACaseThatNoLongerRunsOrIsNoLongerTimedHasVanished) {
  head.accuracy.pop_back();
  head.timing.resize(18);
  head.accuracy[0].judgement.verdict = Verdict::unsupported;
  EXPECT_THAT(changes(), ElementsAre("vanished: it is now unsupported",
                                     "vanished: HEAD does not have it at strict",
                                     "vanished: HEAD does not time it"));
  EXPECT_EQ(status_of(compared()), RunStatus::failed);
}

TEST_F(TwoRuns, AnyGrowthOfAnEmulatorsCostFails) {
  base.timing[0].emulated = {1000, 2, 64, 0};
  head.timing[0] = a_timing(0, 1.0);
  head.timing[0].emulated = {1001, 1, 64, 0};
  EXPECT_THAT(changes(), ElementsAre("costlier: dma_bytes went from 1000 to 1001"));
  EXPECT_EQ(compared().comparisons.size(), 19);
  head.origin().machine.xpu = "clusters=4";
  EXPECT_EQ(compared().changes.at(0).kind, ChangeKind::inconclusive);
}

TEST_F(TwoRuns, ATimeCountsAgainstItsOwnRoofline) {
  for (int number = 0; number < 20; ++number) {
    head.timing[number] = a_timing(number, 2e-3, 0.8);
  }
  EXPECT_EQ(count(SpeedVerdict::same), 20);
  head.timing[5] = a_timing(5, 2.2e-3, 0.8 / 1.1);
  EXPECT_EQ(count(SpeedVerdict::slower), 1);
  EXPECT_NEAR(compared().comparisons[5].time.value_or(reports::Estimate()).ratio, 1.1, 1e-9);
  head.timing[5] = a_timing(5, 1e-3, 0.4);
  EXPECT_EQ(compared().comparisons[5].reason,
            "the roofline moved, and the kernel's own time did not");
}

TEST_F(TwoRuns, ASlowdownOfEveryCaseIsNotTakenForNoise) {
  for (int number = 0; number < 20; ++number) {
    head.timing[number] = a_timing(number, 1.2e-3, 0.8 / 1.2);
  }
  EXPECT_EQ(count(SpeedVerdict::slower), 20);
  head.origin().machine.cpu = "Another CPU";
  EXPECT_EQ(count(SpeedVerdict::inconclusive), 20);
  EXPECT_THAT(compared().comparisons[0].reason, HasSubstr("machines differ: Another CPU"));
}

TEST_F(TwoRuns, ARegressionThatHeadAlreadyHoldsStands) {
  head.comparisons = {{a_subject(99), SpeedVerdict::slower}};
  EXPECT_EQ(status_of(compared()), RunStatus::failed);
}

TEST_F(TwoRuns, OfTwoResultsInBaseTheWorseCounts) {
  base.timing.push_back(head.timing[0] = a_timing(0, 2e-3, 0.4));
  base.accuracy.push_back(head.accuracy[0] = a_result(0, Verdict::pass, 0.9));
  EXPECT_EQ(status_of(compared()), RunStatus::passed);
}

TEST_F(TwoRuns, ASlowdownOfHalfTheCasesIsNotTakenForNoise) {
  for (int number = 0; number < 10; ++number) {
    head.timing[number] = a_timing(number, 2e-3, 0.4);
  }
  EXPECT_EQ(count(SpeedVerdict::slower), 10);
}

TEST_F(TwoRuns, AFewCasesShowOnlyALargeSlowdown) {
  head.timing = {a_timing(0, 1.1e-3, 0.8 / 1.1), a_timing(1, 1.5e-3, 0.8 / 1.5)};
  EXPECT_THAT(compared().comparisons[0].reason, HasSubstr("too few cases"));
  EXPECT_EQ(compared().comparisons[1].verdict, SpeedVerdict::slower);
}

TEST_F(TwoRuns, ACaseThatLacksItsGpuIsInconclusive) {
  base.origin().machine.gpu = "A GPU";
  head.accuracy[0].judgement.verdict = Verdict::unavailable;
  EXPECT_THAT(changes(), ElementsAre("inconclusive: it is now unavailable, but the GPUs differ"));
}

TEST_F(TwoRuns, NoiseBetweenThemSeldomRaisesAnAlarm) {
  std::mt19937 chance(1);
  std::lognormal_distribution<double> noise(0, 0.1);
  int alarms = 0;
  for (int trial = 0; trial < 200; ++trial) {
    for (int number = 0; number < 20; ++number) {
      const double factor = noise(chance);
      head.timing[number] = a_timing(number, 1e-3 * factor, 0.8 / factor);
    }
    alarms += count(SpeedVerdict::slower) > 0 ? 1 : 0;
  }
  EXPECT_LE(alarms, 10);
  EXPECT_THAT(compared().comparisons[0].reason, HasSubstr("noise"));
}

}  // namespace
}  // namespace kernelgate::testing
