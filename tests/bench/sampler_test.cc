#include "bench/sampler.h"

#include <gmock/gmock.h>

#include "bench/paired_timing.h"
#include "bench/throughput.h"
#include "reports/compare/statistics.h"
#include "tests/support/tensors.h"

namespace kernelgate::testing {
namespace {

TEST(Sampler, CallsEachContenderOnceARoundInRotatingOrder) {
  std::string order;
  const auto contender = [&order](char name, double seconds) {
    return [&order, name, seconds] {
      order += name;
      return seconds;
    };
  };
  const std::vector<bench::Timer> timers{contender('a', 1), contender('b', 2), contender('c', 3)};
  const std::vector<bench::Samples> samples = bench::sample_interleaved("rotation", timers, 0);
  EXPECT_EQ(order,
            "abcabc"
            "abcbcacab"
            "abcbcacab"
            "abcbcacab");
  EXPECT_EQ(samples[1], bench::Samples(9, 2));
}

TEST(PairedTiming, IsFooledNeitherByGoingFirstNorByARhythmOfTheMachine) {
  // Every first call of a round takes 30% longer, and so does every fourth call.
  int calls = 0;
  const auto taking = [&calls](double seconds) {
    return [&calls, seconds] {
      ++calls;
      return seconds * (calls % 2 == 1 ? 1.3 : 1) * (calls % 4 == 0 ? 1.3 : 1);
    };
  };
  const auto time_against_one = [&](double seconds) {
    return bench::time_pair({taking(1), taking(seconds)}, {0.01, 1e-12}, 0)
        .value_or(reports::Estimate{9, 9, 9});
  };
  const reports::Estimate same = time_against_one(1);
  EXPECT_LE(same.low, 1);
  EXPECT_GE(same.high, 1);
  const reports::Estimate twice = time_against_one(2);
  EXPECT_NEAR(twice.low * twice.high, 4, 1e-9);
}

TEST(Sampler, ARatioIsTheMedianOfPairsAndNotOfMedians) {
  EXPECT_EQ(bench::median_ratio({2, 20, 9}, {1, 10, 1}), 2);
  EXPECT_EQ(reports::median({4, 1, 3, 2}), 2.5);
}

TEST(TimedCases, OnlyOneBeyondTheCachesHasATwinWithinThem) {
  const auto twin_of = [](const std::string& id) {
    const auto twin = bench::smaller_case_in_cache(verify::parse_case(operators(), id));
    return twin ? twin->id() : "none";
  };
  EXPECT_EQ(twin_of("softmax/f32/16384x2048/normal/log=true"),
            "softmax/f32/64x2048/normal/log=true");
  EXPECT_EQ(twin_of("softmax/f32/512x1024/normal"), "none");
  EXPECT_EQ(twin_of("softmax/f32/8x1048576/normal"), "none");
}

TEST(TimedCases, TheQuickProfileTimesOnlyTheHeadlinesAtTheLargeSize) {
  std::vector<std::string> large;
  for (const verify::Case& one : bench::select_timed_cases(operators(), {}, Fidelity::hardware)) {
    if (one.shape[0] == 16384)
      large.push_back(std::string(one.schema().name) + " " + std::string(name_of(one.dtype)));
  }
  std::vector<std::string> headlines;
  std::size_t kernels = 0;
  for (const auto& op : operators()) {
    kernels += op->schema->dtypes.size();
    if (!op->benchmark.headline) continue;
    headlines.insert(headlines.end(),
                     {std::string(op->name()) + " f32", std::string(op->name()) + " bf16"});
  }
  EXPECT_THAT(large, ::testing::Contains("layer_norm bf16"));
  EXPECT_EQ(large, headlines);
  EXPECT_EQ(
      bench::select_timed_cases(operators(), {.sweep = {verify::Profile::full}}, Fidelity::hardware)
          .size(),
      2 * kernels);
}

}  // namespace
}  // namespace kernelgate::testing
