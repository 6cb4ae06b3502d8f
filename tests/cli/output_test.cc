// Output that must be neither lost nor stale.
#include <gmock/gmock.h>

#include "tests/support/program.h"

namespace kernelgate::testing {
namespace {

using ::testing::HasSubstr;

class Output : public ::testing::Test {
 protected:
  /// The script runs in the folder, with the program as $0.
  Outcome shell(const std::string& script) const {
    return run_program({"bash", "-c", "cd \"$1\" && " + script, program(), folder.path(".")});
  }

  ScratchFolder folder;
};

TEST_F(Output, ResultsSentToADescriptorFollowWhatItsFileHolds) {
  for (const std::string name : {"/dev/stdout", "/dev/fd/3"}) {
    shell("{ echo before; \"$0\" verify --case scale/f32/5/normal --json " + name +
          "; echo after; } >log 3>&1");
    EXPECT_THAT(contents_of(folder.path("log")),
                ::testing::MatchesRegex("before\n.*Accuracy: .*\"format\": 1.*after\n"));
  }
}

// Once the script has opened the pipe, the command is waiting to read it.
TEST_F(Output, ACommandThatOnlyReadsResultsStopsAtOnceWhenInterrupted) {
  for (const std::string command :
       {"compare pipe pipe", "history add pipe", "report pipe --out out"}) {
    const Outcome stopped = shell("rm -f pipe; mkfifo pipe; timeout -s KILL 60 \"$0\" " + command +
                                  " & exec 3>pipe; kill -TERM $!; wait $!");
    EXPECT_EQ(stopped.status, 130) << command << ": " << stopped.errors;
  }
}

TEST_F(Output, AFailedBuildLeavesNoEarlierReport) {
  const Outcome failed = shell(
      "mkdir out scripts && cp " KERNELGATE_SOURCES
      "/run . && touch scripts/bundle.sh && "
      "echo 'install_dependencies() { exit 7; }' >scripts/packages.sh && "
      "echo Passed | tee out/index.html out/summary.md out/verify.json out/notes.txt && ./run");
  EXPECT_EQ(failed.status, 7);
  EXPECT_EQ(shell("ls out").out, "notes.txt\n");
}

TEST_F(Output, CTestReportsNoEarlierPassForAPluginThatNoLongerLoads) {
  folder.write("CMakeLists.txt",
               "cmake_minimum_required(VERSION 3.25)\nproject(user NONE)\n"
               "include(" KERNELGATE_SOURCES
               "/cmake/KernelgateTest.cmake)\nenable_testing()\n"
               "kernelgate_add_test(NAME gate PLUGIN ../mine.so SHARDS 2 ARGS --profile smoke)\n");
  std::filesystem::copy_file(plugin("misbehaving"), folder.path("mine.so"));
  const Outcome first = shell(
      "cmake -G Ninja -B 'a build' -DKERNELGATE_PROGRAM=\"$0\" . && ctest --test-dir 'a build'");
  ASSERT_EQ(first.status, 0) << first.out << first.errors;
  EXPECT_THAT(contents_of(folder.path("a build/gate/summary.md")), HasSubstr("Passed"));
  EXPECT_THAT(shell(": >mine.so; ctest --test-dir 'a build'").out,
              HasSubstr("3 tests failed out of 3"));
  EXPECT_EQ(shell("ls 'a build/gate'").out, "");
}

}  // namespace
}  // namespace kernelgate::testing
