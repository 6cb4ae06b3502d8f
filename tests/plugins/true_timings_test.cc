#include <sched.h>

#include "tests/support/plugin_test.h"

namespace kernelgate::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

using TrueTimings = PluginTest;

TEST_F(TrueTimings, AKernelThatSkipsBuffersItHasSeenFailsAndIsNotTimed) {
  for (const char* behaviour : {"skip_seen", "skip_unchanged"}) {
    const Run timed = run(behaviour, {"bench", "--dtype", "f32", "--shape", "100x101"});
    EXPECT_EQ(timed.status, 1) << behaviour;
    EXPECT_THAT(timed.out, HasSubstr("may skip work on buffers that it has seen"));
    EXPECT_TRUE(timed.results.at("timing").empty());

    const Outcome compared =
        kernelgate_with_workers({"compare", plugin("kernelgate_cpu"), library, "--op", "scale",
                                 "--dtype", "f32", "--shape", "100x101", "--min-effect", "300%"});
    EXPECT_EQ(compared.status, 1) << behaviour;
    EXPECT_THAT(compared.out, HasSubstr("BASE has the verdict pass, and HEAD fail"));
  }
}

// Eight threads cannot share one core without waiting for it, however fast the machine is.
TEST_F(TrueTimings, ThreadsThatShareACoreGiveATimingThatNoGateOrHistoryTakes) {
  if (!std::filesystem::exists("/proc/self/schedstat")) GTEST_SKIP() << "no scheduler statistics";
  const std::string file = folder.path("timed.json");
  const Outcome timed = run_program({"taskset", "-c", std::to_string(sched_getcpu()), program(),
                                     "bench", "--op", "scale", "--dtype", "f32", "--shape",
                                     "2048x1024", "--threads", "8", "--json", file});
  EXPECT_THAT(timed.out, HasSubstr("Disturbed: 1 of 1 timings"));
  EXPECT_THAT(timed.out, Not(HasSubstr("%")));
  EXPECT_EQ(nlohmann::json::parse(contents_of(file)).at("timing").at(0).at("disturbed"), true);
  EXPECT_THAT(kernelgate_with({"compare", file, file}).out, HasSubstr("disturbed by other work"));

  const std::string history = folder.path("history.db");
  ASSERT_EQ(kernelgate_with({"history", "add", file, "--history", history, "--commit", "a"}).status,
            0);
  EXPECT_THAT(kernelgate_with({"history", "show", "--history", history}).out,
              Not(HasSubstr("seconds")));
}

TEST_F(TrueTimings, AWorkerHasTheThreadsThatTheReportSaysUnderOmpProcBind) {
  const std::string file = folder.path("bound.json");
  const Outcome bound =
      run_program({"env", "OMP_PROC_BIND=true", "MISBEHAVE=print_threads", program(), "verify",
                   "--plugin", library, "--case", "scale/f32/5/normal", "--json", file});
  const int threads = nlohmann::json::parse(contents_of(file)).at("machine").at("threads");
  EXPECT_THAT(bound.errors, ::testing::StartsWith(std::to_string(threads) + " threads"));
}

}  // namespace
}  // namespace kernelgate::testing
