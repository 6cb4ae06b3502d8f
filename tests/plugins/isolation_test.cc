#include "tests/support/plugin_test.h"

namespace kernelgate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Isolation : public PluginTest {
 protected:
  /// The kernel misbehaves on the second of three cases.
  Run three_cases(const std::string& behaviour, const std::vector<std::string>& more = {}) const {
    setenv("MISBEHAVE_AT", "16", 1);
    std::vector<std::string> arguments{"verify", "--jobs", "1"};
    for (const std::string size : {"15", "16", "17"}) {
      arguments.insert(arguments.end(), {"--case", "scale/f32/" + size + "/normal"});
    }
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run(behaviour, arguments);
  }
};

TEST_F(Isolation, ADeathIsThatCasesVerdictAndTheRunGoesOn) {
  for (const auto& [behaviour, message] :
       std::map<std::string, std::string>{{"abort", "signal 6 (Aborted)\nthe last words"},
                                          {"segfault", "signal 11"},
                                          {"exit", "exited with status 0"},
                                          {"error", "status 2: it broke"},
                                          {"misspell", "scale has no argument 'z'"},
                                          {"read_after", "past the end of x"},
                                          {"read_before", "before the start of x"},
                                          {"write_before", "before the start of y"}}) {
    const Run outcome = three_cases(behaviour);
    EXPECT_EQ(outcome.status, 1) << behaviour;
    EXPECT_THAT(outcome.each("verdict"), ElementsAre("pass", "crash", "pass")) << behaviour;
    EXPECT_THAT(outcome.each("message").at(1), HasSubstr(message));
  }
}

TEST_F(Isolation, AStrayWriteThatTouchesNoGuardPageFails) {
  for (const auto& [behaviour, check] :
       std::map<std::string, std::string>{{"write_after", "bounds"}, {"change_input", "inputs"}}) {
    EXPECT_THAT(three_cases(behaviour).each("check"), ElementsAre("", check, ""));
  }
}

TEST_F(Isolation, TheOtherBackendsOfTheCaseAreStillJudged) {
  EXPECT_THAT(three_cases("exit", {"--backend", "cpu,mine,eigen"}).each("verdict"),
              ElementsAre("pass", "pass", "pass", "pass", "crash", "pass", "pass", "pass", "pass"));
}

TEST_F(Isolation, AHangIsATimeout) {
  const Run outcome = three_cases("hang", {"--timeout", "2"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.each("verdict"), ElementsAre("pass", "timeout", "pass"));
}

TEST_F(Isolation, AKernelThatAlwaysHangsIsGivenUpAndTheRestAreNotPasses) {
  const Run outcome =
      run("hang", {"verify", "--dtype", "f32", "--shape", "5", "--timeout", "0.5", "--jobs", "1"});
  const std::vector<std::string> verdicts = outcome.each("verdict");
  EXPECT_EQ(std::ranges::count(verdicts, "timeout"), 10);
  EXPECT_EQ(std::ranges::count(verdicts, "unavailable"), verdicts.size() - 10);
  EXPECT_THAT(outcome.out, HasSubstr("passed over: the kernel had timed out 10 times"));
}

TEST_F(Isolation, CtrlCKeepsTheResultsSoFarMarkedIncomplete) {
  const Run outcome = three_cases("interrupt");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_EQ(outcome.results.at("complete"), false);
  EXPECT_THAT(outcome.each("verdict"), ElementsAre("pass"));
  EXPECT_THAT(outcome.out, HasSubstr("incomplete"));
}

TEST_F(Isolation, WhatAKernelPrintsGoesToStandardError) {
  const Run outcome = three_cases("print");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.errors, HasSubstr("no end of line"));
}

TEST_F(Isolation, FlushToZeroReachesNeitherTheReferenceNorOtherKernels) {
  const std::vector<std::string> subnormal{"verify", "--backend", "mine,cpu", "--case",
                                           "scale/f32/40/subnormal"};
  EXPECT_THAT(run("leave_flushing", subnormal).each("verdict"), ElementsAre("pass", "pass"));
  EXPECT_THAT(run("flush_on_load", subnormal).each("verdict"), ElementsAre("fail", "pass"));
}

}  // namespace
}  // namespace kernelgate::testing
