#include "tests/support/plugin_test.h"

namespace kernelgate::testing {
namespace {

using ::testing::HasSubstr;

class Unchecked : public PluginTest {
 protected:
  /// Its result file must give `report` the same status.
  Run smoke(const std::string& behaviour, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"verify", "--profile", "smoke"});
    Run verified = run(behaviour, flags);
    const Outcome reported =
        kernelgate_with({"report", folder.path("results.json"), "--out", folder.path("out")});
    EXPECT_EQ(reported.status, verified.status);
    return verified;
  }
};

TEST_F(Unchecked, PassingOnlyOnEmptyTensorsIsNoPassAndReachesNoLevel) {
  const Run declined = smoke("decline_filled", {"--shape", "0x8", "--shape", "3x5"});
  EXPECT_EQ(declined.status, 2);
  EXPECT_THAT(declined.errors, HasSubstr("except on empty tensors"));
  EXPECT_TRUE(declined.results.at("levels").empty());
  EXPECT_EQ(smoke("decline_filled", {"--shape", "0x8"}).status, 0);
}

TEST_F(Unchecked, AnotherBackendsPassesDoNotMakeUpForAPluginThatDeclines) {
  const Run beside = smoke("decline", {"--backend", "cpu", "--shape", "3x5"});
  EXPECT_EQ(beside.status, 2);
  EXPECT_THAT(beside.errors, HasSubstr("of scale on mine: passed over: the kernel declined"));
  EXPECT_THAT(contents_of(folder.path("out/summary.md")), HasSubstr("Inconclusive"));
  EXPECT_THAT(contents_of(folder.path("out/junit.xml")), HasSubstr("<error"));
}

TEST_F(Unchecked, AnOperatorOrATypeThatIsNamedMustRun) {
  EXPECT_EQ(smoke("", {"--op", "scale", "--dtype", "f32"}).status, 0);
  for (const auto& [flags, part] : std::map<std::vector<std::string>, std::string>{
           {{"--op", "scale,lamb"}, "of lamb"},
           {{"--op", "scale,lamb", "--backend", "cpu"}, "of lamb"},
           {{"--dtype", "f32,bf16"}, "in bf16"},
           {{"--dtype", "f32,e4m3"}, "in e4m3: no case fits"}}) {
    const Run named = smoke("", flags);
    EXPECT_EQ(named.status, 2) << part;
    EXPECT_THAT(named.errors, HasSubstr("nothing was checked " + part));
  }
}

TEST_F(Unchecked, ShardsLeaveThatToTheirMerge) {
  std::vector<std::string> merge{"report", "--out", folder.path("out")};
  for (const std::string shard : {"1", "2"}) {
    const Run part =
        run("", {"verify", "--profile", "smoke", "--dtype", "f32,f16", "--shard", shard + "/2"});
    EXPECT_EQ(part.status, 0);
    merge.push_back(folder.write(shard, part.results.dump()));
  }
  EXPECT_THAT(kernelgate_with(merge).errors, HasSubstr("nothing was checked in f16"));
}

TEST_F(Unchecked, EverySummarySaysWhatAPassLeavesOut) {
  setenv("MISBEHAVE_AT", "15", 1);
  const Run partly = smoke("decline", {"--shape", "3x5", "--shape", "3x6"});
  EXPECT_EQ(partly.status, 0);
  const std::string line = "Not checked on mine: 1 case declined or passed over; strided layouts";
  EXPECT_THAT(partly.out, HasSubstr(line));
  EXPECT_THAT(contents_of(folder.path("out/summary.md")), HasSubstr(line));
}

TEST_F(Unchecked, APluginGetsNoView) {
  const Run viewed = run("", {"verify", "--case", "scale/f32/3x5/normal/x_transposed"});
  EXPECT_THAT(viewed.each("verdict"), ::testing::ElementsAre("unsupported"));
}

}  // namespace
}  // namespace kernelgate::testing
