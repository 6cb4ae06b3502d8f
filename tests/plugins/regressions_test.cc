#include "tests/support/plugin_test.h"

namespace kernelgate::testing {
namespace {

using ::testing::HasSubstr;

class Regressions : public PluginTest {
 protected:
  ~Regressions() override { unsetenv("SLOWED"); }

  Run compare(const std::string& base, const std::string& head,
              const std::string& op = "scale") const {
    const std::string json = folder.path("compared.json");
    const auto once = [&] {
      return kernelgate_with_workers({"compare", base, head, "--op", op, "--dtype", "f32",
                                      "--shape", "100x101", "--threads", "1", "--min-effect",
                                      "300%", "--json", json});
    };
    Outcome outcome = once();
    // Other tests share the cores, and a run that they have disturbed rightly gives no verdict.
    for (int tries = 1; tries < 6 && outcome.out.find("disturbed: ") != std::string::npos;
         ++tries) {
      outcome = once();
    }
    return {outcome, nlohmann::json::parse(contents_of(json))};
  }

  std::string own = plugin("kernelgate_cpu");
  std::string slowed = plugin("slowed");
};

// The planted delay is a multiple of whatever the call took, so no machine is too slow for this.
TEST_F(Regressions, ASlowerKernelFailsAndAFasterOnePasses) {
  setenv("SLOWED", "scale f32 50", 1);
  const Run slower = compare(own, slowed, "scale,column_sum");
  EXPECT_EQ(slower.status, 1) << slower.errors;
  EXPECT_THAT(slower.out, HasSubstr("Speed: 1 slower, 1 same"));
  EXPECT_GT(slower.results.at("comparisons").at(1).at("low"), 4);
  EXPECT_THAT(slower.out, HasSubstr("replay: kernelgate compare " + own + " " + slowed +
                                    " --case scale/f32/100x101/"));
  const Run faster = compare(slowed, own);
  EXPECT_EQ(faster.status, 0);
  EXPECT_EQ(faster.results.at("comparisons").at(0).at("verdict"), "faster");
}

TEST_F(Regressions, AWrongKernelFailsOnEitherSideAndIsNotTimed) {
  setenv("MISBEHAVE", "lose_tail", 1);
  const Run wrong = compare(own, library);
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.each("verdict"), ::testing::ElementsAre("pass", "fail"));
  EXPECT_FALSE(wrong.results.at("comparisons").at(0).contains("ratio"));
  setenv("MISBEHAVE", "segfault", 1);
  EXPECT_THAT(compare(library, own).each("verdict"), ::testing::ElementsAre("crash", "pass"));
  setenv("MISBEHAVE", "abort_late", 1);
  EXPECT_THAT(compare(own, library).out,
              HasSubstr("while two were timed in turn, one kernel was ended by signal 6"));
}

TEST_F(Regressions, AKernelThatHeadLacksHasVanishedAndOneThatBaseLacksIsNew) {
  const Run dropped = compare(own, library, "column_sum");
  EXPECT_EQ(dropped.status, 1);
  EXPECT_EQ(dropped.results.at("changes").at(0).at("kind"), "vanished");
  const Run added = compare(library, own, "column_sum");
  EXPECT_EQ(added.status, 0);
  EXPECT_THAT(added.out, HasSubstr("not timed: BASE has the verdict unsupported"));
}

TEST_F(Regressions, ABaselineExcusesOnlyItsOwnFailures) {
  const std::string baseline = folder.path("baseline.json");
  ASSERT_EQ(run("lose_tail", {"verify", "--profile=smoke", "--shape", "1000x1001"}).status, 1);
  std::filesystem::rename(folder.path("results.json"), baseline);
  const std::vector<std::string> again{"verify",    "--profile=smoke", "--shape",
                                       "1000x1001", "--baseline",      baseline};

  const Run known = run("lose_tail", again);
  EXPECT_EQ(known.status, 0);
  EXPECT_THAT(known.out, HasSubstr("Failures: 1 known from the baseline, 0 new"));
  EXPECT_EQ(kernelgate_with({"compare", baseline, folder.path("results.json")}).status, 0);
  EXPECT_EQ(run("segfault", again).status, 1);
  EXPECT_EQ(kernelgate_with({"compare", baseline, folder.path("results.json")}).status, 1);
  EXPECT_EQ(run("lose_tail",
                {"verify", "--profile=smoke", "--shape", "1000x1003", "--baseline", baseline})
                .status,
            1);
  EXPECT_THAT(run("", {"verify", "--profile=smoke", "--shape", "1000x1001", "--baseline", baseline,
                       "--level", "strict"})
                  .errors,
              HasSubstr("excuses nothing here. It is of mine at standard"));
  EXPECT_THAT(run("", again).out, HasSubstr("Changes: 1 fixed"));
}

TEST_F(Regressions, TwoPluginsThatWouldShareOneBuildOfTheirKernelsAreRefused) {
  std::vector<std::string> wrappers;
  for (const std::string& kernels : {own, slowed}) {
    const std::string place = folder.path(std::to_string(wrappers.size()));
    std::filesystem::create_directory(place);
    std::filesystem::copy_file(kernels, place + "/libkernels.so");
    ASSERT_EQ(run_program({"cc", "-shared", "-o", wrappers.emplace_back(place + "/wrapper.so"),
                           "-L" + place, "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lkernels"})
                  .status,
              0);
  }
  const Outcome outcome = kernelgate_with_workers({"compare", wrappers[0], wrappers[1]});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.errors, HasSubstr("1/libkernels.so, and would get " + folder.path("0")));
}

TEST_F(Regressions, ShardsOfTwoBuildsOfOnePluginDoNotMerge) {
  for (const auto& [build, shard] : {std::pair(own, "1"), {slowed, "2"}}) {
    kernelgate_with_workers({"verify", "--plugin", build, "--op", "column_sum", "--profile",
                             "smoke", "--shard", shard + std::string("/2"), "--json",
                             folder.path(shard)});
  }
  EXPECT_THAT(
      kernelgate_with({"report", folder.path("1"), folder.path("2"), "--out", folder.path("out")})
          .errors,
      HasSubstr("builds of a plug-in"));
}

TEST_F(Regressions, BadUsageNamesItsCause) {
  const std::string file = folder.write("results.json", "{}");
  for (const auto& [words, cause] : std::map<std::vector<std::string>, std::string>{
           {{"compare", own, file}, "only " + own + " is a library"},
           {{"compare", own, "libnone.so"}, "libnone.so: No such file"},
           {{"compare", file, file, "--op", "lamb"}, "--op is for two libraries"},
           {{"compare", own, own, "--min-effect", "0.05"}, "a percentage from 0.5"},
           {{"compare", file, file, "--json", file}, "--json would overwrite"},
           {{"verify", "--baseline", file, "--json", file}, "--json would overwrite"},
           {{"verify", "--shard", "0/4"}, "--shard takes I/N"}}) {
    const Outcome outcome = kernelgate_with(words);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.errors, HasSubstr(cause));
  }
}

TEST_F(Regressions, BenchAlsoWritesGoogleBenchmarksJson) {
  const Run timed =
      run("", {"bench", "--shape", "64x64", "--benchmark-out", folder.path("google.json")});
  const auto google = nlohmann::json::parse(contents_of(folder.path("google.json")));
  ASSERT_EQ(google.at("benchmarks").size(), 1);
  const auto& entry = google.at("benchmarks").at(0);
  const auto& timing = timed.results.at("timing").at(0);
  EXPECT_EQ(entry.at("name"), "mine/" + timing.at("id").get<std::string>() + "/manual_time");
  EXPECT_NEAR(entry.at("real_time").get<double>() / timing.at("seconds").get<double>(), 1e9, 1);
  EXPECT_EQ(entry.at("time_unit"), "ns");
}

}  // namespace
}  // namespace kernelgate::testing
