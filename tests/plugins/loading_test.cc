#include "tests/support/plugin_test.h"
#include "tests/support/tensors.h"
#include "verify/execute/plugin.h"
#include "verify/execute/runner.h"
#include "verify/files/case_file.h"
#include "verify/selftest/selftest_kernel.h"

namespace kernelgate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Plugins = PluginTest;

const std::string kOneCase = "scale/f32/3x7/normal/scale=3";

TEST_F(Plugins, ALibraryThatCannotBeUsedGivesItsCauseAndExitTwo) {
  for (const auto& [behaviour, cause] : std::map<std::string, std::string>{
           {"newer", "ABI version 99, and this kernelgate loads version 1"},
           {"null", "returned null"},
           {"bad_name", "not '../mine'"},
           {"unknown_op", "unknown operator 'scael'"},
           {"unknown_type", "'f8'"},
           {"exit_on_load", "loading it exited with status 0"}}) {
    const Run outcome = run(behaviour, {"verify"});
    EXPECT_EQ(outcome.status, 2) << behaviour;
    EXPECT_THAT(outcome.errors, ::testing::AllOf(HasSubstr(library), HasSubstr(cause)));
  }
  for (const auto& [path, cause] : std::map<std::string, std::string>{
           {folder.path("absent.so"), "there is no such file"},
           {folder.write("text.so", "not a library"), "it cannot be loaded"},
           {plugin("no_entry"), "does not export kernelgate_plugin"}}) {
    library = path;
    const Run outcome = run("", {"verify"});
    EXPECT_EQ(outcome.status, 2) << path;
    EXPECT_THAT(outcome.errors, ::testing::AllOf(HasSubstr(path), HasSubstr(cause)));
  }
}

TEST_F(Plugins, ByDefaultOnlyItsOperatorsRunAndOtherTypesAreUnsupported) {
  const Run outcome = run("", {"verify", "--profile", "smoke"});
  EXPECT_EQ(outcome.status, 0);
  for (const auto& result : outcome.results.at("accuracy")) {
    EXPECT_EQ(result.at("op"), "scale");
    EXPECT_EQ(result.at("backend"), "mine");
    EXPECT_EQ(result.at("level"), "standard");
    EXPECT_EQ(result.at("verdict"), result.at("dtype") == "f32" ? "pass" : "unsupported");
  }
  EXPECT_EQ(outcome.results.at("levels"), nlohmann::json::parse(R"(
      [{"op": "scale", "backend": "mine", "dtype": "f32", "reaches": "strict"}])"));
}

TEST_F(Plugins, NamingAnotherBackendDoesNotLeaveItOut) {
  EXPECT_THAT(run("", {"verify", "--case", kOneCase, "--backend", "cpu"}).each("backend"),
              ElementsAre("cpu", "mine"));
  EXPECT_THAT(run("", {"list"}).out, ::testing::ContainsRegex("eigen.*\nmine +host +standard"));
}

TEST_F(Plugins, ADeclinedCaseIsUnsupportedAndAloneIsNoPass) {
  const Run outcome = run("decline", {"verify", "--case", kOneCase});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.each("verdict"), ElementsAre("unsupported"));
  EXPECT_THAT(outcome.out, HasSubstr("not this one"));
}

TEST_F(Plugins, RunSavesItsOutputsAndWritesNothingAfterACrash) {
  const std::string source = folder.path("case");
  verify::write_case_file({inputs_of(kOneCase)}, source);
  const std::string out = folder.path("out");
  EXPECT_EQ(run("exit", {"run", source, "--out", out}).status, 1);
  EXPECT_FALSE(std::filesystem::exists(out));
  EXPECT_EQ(run("", {"run", source, "--out", out}).status, 0);
  EXPECT_EQ(kernelgate_with({"check", out}).status, 0);
}

TEST_F(Plugins, BenchTimesItBesideOurKernelsUnlessItCrashes) {
  const Run outcome = run("", {"bench", "--case", kOneCase});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_GT(outcome.results.at("timing").at(0).at("peers").at("cpu").get<double>(), 0);
  const Run crashed = run("exit", {"bench", "--case", kOneCase});
  EXPECT_EQ(crashed.status, 1);
  EXPECT_TRUE(crashed.results.at("timing").empty());
}

TEST_F(Plugins, AsAPeerItIsTimedBesideTheSubjectWithItsLevel) {
  const Run outcome = run("", {"bench", "--case", kOneCase, "--peer", "mine"});
  EXPECT_THAT(outcome.each("backend"), ElementsAre("cpu"));
  const nlohmann::json& timing = outcome.results.at("timing").at(0);
  EXPECT_GT(timing.at("peers").at("mine").get<double>(), 0);
  EXPECT_EQ(timing.at("peer_levels").at("mine"), "strict");
}

TEST_F(Plugins, APeerThatCrashesIsNamedAndCostsTheSubjectNothing) {
  const Run outcome = run("exit", {"bench", "--case", kOneCase, "--peer", "mine"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.errors, ::testing::HasSubstr("peer mine is not timed"));
  EXPECT_FALSE(outcome.results.at("timing").at(0).at("peers").contains("mine"));
}

TEST_F(Plugins, TheUnfusedChainIsASoundFusedLayer) {
  library = plugin("kernelgate_unfused");
  const Run outcome =
      run("", {"verify", "--case",
               "fused_dropout_add_layer_norm/bf16/33x67/normal/no_x_bias/p=0.1f/seed=7"});
  EXPECT_THAT(outcome.each("verdict"), ElementsAre("pass"));
}

TEST_F(Plugins, OurOwnKernelsReachStrictThroughTheInterface) {
  library = plugin("kernelgate_cpu");
  const Run outcome = run("", {"verify", "--profile", "smoke", "--level", "strict"});
  EXPECT_THAT(outcome.each("verdict"), ::testing::Each("pass"));
  std::size_t kernels = 0;
  for (const verify::Operator* op : library_operators()) {
    kernels += op->schema->dtypes.size();
  }
  EXPECT_EQ(outcome.results.at("levels").size(), kernels);
}

TEST_F(Plugins, TwoBuildsOfOursGetTwoNamesAndShareNoSymbol) {
  library = plugin("kernelgate_cpu");
  const std::string copy = folder.write("copy.so", contents_of(library));
  EXPECT_THAT(run("", {"verify", "--case", kOneCase, "--plugin", copy}).each("backend"),
              ElementsAre("kernelgate-cpu", "kernelgate-cpu-2"));
  EXPECT_EQ(run_program({"nm", "-D", "--defined-only", "-j", library}).out, "kernelgate_plugin\n");
}

TEST_F(Plugins, ACudaOneGetsTheMemoryOfTheCudaBackendAndItsGuardBands) {
  Registry own;
  own.add_operator(registry().schema("scale"));
  own.add_backend(
      std::make_shared<verify::FakeDeviceBackend>(Backend::Traits{"cuda", Device::cuda}));
  setenv("MISBEHAVE", "on_gpu", 1);
  verify::load_plugin(library, own);
  const std::vector tested_backends{verify::under_test(own.backend("mine"))};
  EXPECT_EQ(tested_backends[0].backend->traits().device, Device::cuda);
  EXPECT_EQ(run_and_judge(inputs_of(kOneCase), tested_backends, {})[0].verdict,
            reports::Verdict::pass);
  for (const char* behaviour : {"write_before", "write_after"}) {
    setenv("MISBEHAVE", behaviour, 1);
    EXPECT_EQ(run_and_judge(inputs_of(kOneCase), tested_backends, {})[0].check,
              reports::Check::bounds);
  }
}

}  // namespace
}  // namespace kernelgate::testing
