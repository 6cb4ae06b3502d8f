#include "reports/history/history.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <random>
#include <thread>

#include "reports/history/database.h"
#include "tests/support/results.h"

namespace kernelgate::testing {
namespace {

using reports::Trend;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// 200 commits with 3% of noise about level(commit).
std::vector<reports::Step> steps_in(int seed, const std::function<double(int)>& level) {
  std::mt19937 chance(seed);
  std::normal_distribution<double> noise(1, 0.03);
  std::vector<Trend> trends(1);
  for (int commit = 0; commit < 200; ++commit) {
    trends[0].points.push_back({std::to_string(commit), level(commit) * noise(chance)});
  }
  find_steps(trends, 0.05);
  return trends[0].steps;
}

TEST(Steps, OneOfTenPercentIsFoundAmongTwoHundredNoisyCommits) {
  int exact = 0;
  int in_range = 0;
  for (int seed = 0; seed < 100; ++seed) {
    const int planted = 10 + seed * 180 / 100;
    const auto steps = steps_in(seed, [&](int commit) { return commit < planted ? 1 : 1.1; });
    ASSERT_EQ(steps.size(), 1) << seed;
    EXPECT_NEAR(steps[0].at, planted, 5) << seed;
    exact += std::cmp_equal(steps[0].at, planted) ? 1 : 0;
    in_range += std::cmp_less_equal(steps[0].earliest, planted) &&
                        std::cmp_less_equal(planted, steps[0].latest)
                    ? 1
                    : 0;
  }
  RecordProperty("exact", exact);
  RecordProperty("in_range", in_range);
  EXPECT_GE(exact, 80);
  EXPECT_GE(in_range, 95);
}

TEST(Steps, NoneIsFoundInAFlatSeriesOrInItsSpikes) {
  for (int seed = 0; seed < 100; ++seed) {
    EXPECT_THAT(steps_in(seed, [](int /*commit*/) { return 1.0; }), IsEmpty()) << seed;
    EXPECT_THAT(steps_in(seed, [](int commit) { return commit % 33 < 2 ? 2.0 : 1.0; }), IsEmpty())
        << seed;
  }
}

TEST(Steps, ASlowdownThatWasRevertedIsTwoAndOneBelowTheEffectIsNone) {
  const auto steps = steps_in(0, [](int commit) { return commit >= 90 && commit < 98 ? 1.3 : 1; });
  ASSERT_EQ(steps.size(), 2);
  EXPECT_EQ(steps[0].at, 90);
  EXPECT_EQ(steps[1].at, 98);
  EXPECT_THAT(steps_in(0, [](int commit) { return commit < 100 ? 1 : 1.03; }), IsEmpty());
}

class History : public ::testing::Test {
 protected:
  static reports::Results timed(double seconds, int cases = 1) {
    reports::Results results = a_run();
    for (int number = 0; number < cases; ++number) {
      results.timing.push_back(a_timing(number, seconds));
    }
    return results;
  }

  Outcome add(const reports::Results& results, std::vector<std::string> flags) const {
    flags.insert(flags.begin(),
                 {"history", "add", save(folder, "run.json", results), "--history", file});
    return kernelgate_with(flags);
  }

  Outcome show(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"history", "show", "--history", file});
    return kernelgate_with(flags);
  }

  std::vector<Trend> all() const {
    return reports::read_history(file, 1000,
                                 [](const reports::Series& /*series*/) { return true; });
  }

  ScratchFolder folder;
  std::string file = folder.path("history.db");
};

TEST_F(History, NamesTheCommitWhereTimeOrErrorStepped) {
  for (int commit = 0; commit < 12; ++commit) {
    reports::Results results = timed(commit < 7 ? 1e-3 : 1.1e-3);
    results.accuracy = {a_result(1, reports::Verdict::pass, commit < 11 ? 0.1 : 0.9)};
    ASSERT_EQ(add(results, {"--commit", "c'" + std::to_string(commit)}).status, 0);
  }
  const std::string out = show().out;
  EXPECT_THAT(out, ContainsRegex(
                       "c'7 +scale/f32/0/normal on cpu +seconds +1.00 ms to 1.10 ms \\(\\+10%\\)"));
  EXPECT_THAT(
      out, ContainsRegex("c'11 +scale/f32 on cpu, 1 case at strict .* limit_used +0.10 to 0.90"));
  EXPECT_THAT(out, HasSubstr("Steps: 2 in 4 series"));
  EXPECT_THAT(show({"--last", "5", "--case", "scale/f32/0/normal"}).out,
              HasSubstr("Steps: 0 in 1 series"));
  EXPECT_EQ(show({"--op", "lamb"}).status, 2);
}

TEST_F(History, ShowsAKernelThatHasAlwaysFailed) {
  reports::Results results = a_run();
  EXPECT_THAT(add(results, {}).errors, HasSubstr("nothing to add"));
  results.accuracy = {a_result(1, reports::Verdict::crash)};
  add(results, {});
  EXPECT_THAT(show().out, ContainsRegex("failures +1 +1 "));
}

TEST_F(History, AddingTwiceChangesNoByte) {
  EXPECT_THAT(add(timed(1), {}).out, HasSubstr("Added 1 new figure for abc"));
  const std::string before = contents_of(file);
  EXPECT_THAT(add(timed(1), {"--commit-time", "5"}).out, HasSubstr("Added 0 new figures"));
  EXPECT_EQ(contents_of(file), before);
}

TEST_F(History, OrdersCommitsByTimeAndKeepsMachinesAndSweepsApart) {
  add(timed(3), {"--commit", "late", "--commit-time", "20"});
  for (const double seconds : {1.0, 9.0, 2.0}) {
    add(timed(seconds), {"--commit", "early", "--commit-time", "10"});
  }
  const std::vector<reports::Point> points = all().at(0).points;
  EXPECT_THAT((std::array{points.at(0).value, points.at(1).value}), ElementsAre(2, 3));
  add(timed(3), {"--machine", "another"});
  EXPECT_EQ(all().size(), 2);
  reports::Results results = a_run();
  for (const int number : {1, 2}) {
    results.accuracy.push_back(a_result(number));
    add(results, {"--commit", std::to_string(number)});
  }
  EXPECT_EQ(all().size(), 2 + 2 * 3);
}

TEST_F(History, WritersAtOnceLoseNothing) {
  {
    std::vector<std::jthread> writers;
    writers.reserve(8);
    for (int writer = 0; writer < 8; ++writer) {
      writers.emplace_back([this, writer] {
        for (int commit = writer; commit < 24; commit += 8) {
          add_to_history(file, {std::to_string(commit)}, timed(1, 20));
        }
      });
    }
  }
  const std::vector<Trend> trends = all();
  EXPECT_EQ(trends.size(), 20);
  for (const Trend& trend : trends) {
    EXPECT_EQ(trend.points.size(), 24);
  }
}

TEST_F(History, AWriterThatIsKilledHalfWayLeavesWhatWasThere) {
  add_to_history(file, {"first"}, timed(1, 10));
  const std::string before = contents_of(file);
  // The signal comes when the old pages are overwritten, and the new ones not all there.
  const auto add_until_killed = [&] {
    const rlimit limit{2 * before.size(), 2 * before.size()};
    setrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, [](int /*signal*/) { raise(SIGKILL); });
    add_to_history(file, {"second"}, timed(1, 2000));
  };
  EXPECT_EXIT(add_until_killed(), ::testing::KilledBySignal(SIGKILL), "");
  ASSERT_NE(contents_of(file).substr(0, before.size()), before);
  EXPECT_EQ(all().size(), 10);
  EXPECT_EQ(contents_of(file), before);
}

TEST_F(History, RefusesWhatItCannotReadAndLeavesItAlone) {
  EXPECT_THAT(show().errors, HasSubstr("history.db: No such file"));
  add(timed(1), {});
  reports::Database(file, false).run("PRAGMA user_version = 2");
  EXPECT_THAT(add(timed(2), {}).errors,
              HasSubstr("schema version 2, and this kernelgate reads version 1"));
  reports::Database(file, false).run("PRAGMA application_id = 7");
  EXPECT_THAT(show().errors, HasSubstr("not a kernelgate history"));
  folder.write("history.db", "some notes");
  EXPECT_THAT(add(timed(2), {}).errors, HasSubstr("history.db: file is not a database"));
  EXPECT_EQ(contents_of(file), "some notes");
  reports::Results of_a_plugin = a_run();
  of_a_plugin.accuracy.emplace_back().subject.backend = "mine";
  of_a_plugin.accuracy[0].level = "standard";
  EXPECT_THAT(add(of_a_plugin, {}).errors,
              HasSubstr("the commit of mine, so give it with --commit"));
  reports::Results cut_short = timed(1);
  cut_short.complete = false;
  EXPECT_THAT(add(cut_short, {}).errors, HasSubstr("interrupted"));
}

TEST_F(History, OfSchemaOneOpensWholeAndTakesMore) {
  std::filesystem::copy_file(stored("history-1.db"), file);
  const std::vector<Trend> trends = all();
  EXPECT_EQ(trends.size(), 8);
  for (const Trend& trend : trends) {
    EXPECT_EQ(trend.points.size(), 3) << name_of(trend.series);
  }
  EXPECT_THAT(show({"--backend", "XPU"}).out,
              ContainsRegex("scale/f32/64x64/normal.* on xpu +dma_bytes +3 +32768 "));
  add(timed(1), {});
  EXPECT_EQ(all().size(), 9);
}

}  // namespace
}  // namespace kernelgate::testing
