#include "tests/support/plugin_test.h"
#include "tests/support/tensors.h"
#include "verify/judge/miss_pattern.h"

namespace kernelgate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Diagnosis = PluginTest;

TEST_F(Diagnosis, ManyFailuresAreOneParagraphWithAShrunkAndSavedExample) {
  const Run outcome = run("lose_tail", {"verify", "--dtype", "f32", "--shape", "131x263"});
  ASSERT_EQ(outcome.results.at("failures").size(), 1);
  const nlohmann::json& group = outcome.results.at("failures")[0];
  EXPECT_GT(group.at("cases"), 20);
  EXPECT_THAT(group.at("example").at("shape"), ElementsAre(1, 17));
  EXPECT_EQ(group.at("example").at("worst").at("pattern"), "unwritten, tail only");
  EXPECT_EQ(outcome.out.find("replay:"), outcome.out.rfind("replay:"));

  const std::string file = group.at("case_file");
  EXPECT_EQ(kernelgate_with({"check", file}).status, 1);
  EXPECT_EQ(run("lose_tail", {"verify", file}).status, 1);
  EXPECT_EQ(run("", {"verify", file}).status, 0);
}

TEST_F(Diagnosis, ACrashIsShrunkAndSavedToo) {
  const Run outcome =
      run("abort", {"verify", "--dtype", "f32", "--shape", "999x999", "--profile", "smoke"});
  const nlohmann::json& group = outcome.results.at("failures").at(0);
  EXPECT_THAT(group.at("example").at("shape"), ElementsAre(1, 1));
  EXPECT_THAT(run("abort", {"verify", group.at("case_file")}).each("verdict"),
              ElementsAre("crash"));
}

TEST_F(Diagnosis, AFailureThatNeedsEarlierCallsSaysSo) {
  const std::string hint = "the replay passes in a fresh process: earlier calls matter";
  const std::vector<std::string> words{"verify",
                                       "--jobs",
                                       "1",
                                       "--case",
                                       "scale/f32/5/normal/scale=2",
                                       "--case",
                                       "scale/f32/5/normal/scale=3"};
  EXPECT_THAT(run("keep_factor", words).out, HasSubstr(hint));
  EXPECT_THAT(run("error", words).out, ::testing::Not(HasSubstr(hint)));
  EXPECT_THAT(run("keep_factor",
                  {"verify", "--case", "scale/f32/5/normal/scale=1.7f/bias=-0.3f/same_buffers"})
                  .out,
              HasSubstr("on the same buffers, with new contents and scalars"));
}

TEST_F(Diagnosis, AFolderThatCannotBeMadeLosesNoVerdict) {
  folder.write("saved", "a file is in the way");
  const Run outcome = run("error", {"verify", "--case", "scale/f32/5/normal"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("not every failure was saved"));
  EXPECT_THAT(outcome.each("verdict"), ElementsAre("crash"));
}

TEST_F(Diagnosis, AFaultOfOnePlacementIsNamedAndItsFileKeepsThePlacement) {
  const auto backend = altered_backend([](const Kernel& sound, Context& context, const Call& call) {
    sound(context, call);
    if (call.input("x").data() == call.output("y").data()) sound(context, call);
  });
  const Outcome outcome =
      kernelgate_with({"verify", "--backend", "mine", "--op", "scale", "--dtype", "f32", "--shape",
                       "9", "--failures", folder.path("saved")},
                      backend);
  EXPECT_THAT(outcome.out, HasSubstr("all have: in_place\n"));
  const std::string file = std::filesystem::directory_iterator(folder.path("saved"))->path();
  EXPECT_EQ(kernelgate_with({"verify", "--backend", "mine", file}, backend).status, 1);
}

/// The pattern of a 4 x 20 output of `got`, where these elements should have been `expected`.
std::string pattern(Extended got, Extended expected, std::int64_t first, std::int64_t count,
                    std::int64_t step = 1) {
  const Tensor output = tensor_of(DType::f32, std::vector(80, got), {4, 20});
  verify::MissPattern misses;
  for (std::int64_t miss = 0; miss < count; ++miss) {
    misses.add(output, first + miss * step, expected);
  }
  return misses.describe(output.shape(), output.elements());
}

TEST(MissPattern, SaysHowAndWhere) {
  EXPECT_EQ(pattern(1, 2, 0, 80), "all biased towards zero, everywhere");
  EXPECT_EQ(pattern(-2, -1, 20, 20), "all biased away from zero, one row");
  EXPECT_EQ(pattern(1, -1, 64, 16), "all biased high, tail only");
  EXPECT_EQ(pattern(0, 1, 19, 4, 20), "zeros, tail of rows only");
  EXPECT_EQ(pattern(0, 1e-40, 3, 4, 20), "subnormals flushed to zero, one column");
  EXPECT_EQ(pattern(std::nan(""), 1, 3, 4, 7), "NaN or infinite, scattered");
  EXPECT_EQ(pattern(1, 2, 33, 1), "wrong values, one element");
}

TEST(MissPattern, NamesATileUntilAnElementFarFromItIsWrongToo) {
  const Tensor output = tensor_of(DType::f32, std::vector<Extended>(1600, 0), {40, 40});
  verify::MissPattern misses;
  for (std::int64_t miss = 0; miss < 64; miss += 3) {
    misses.add(output, (8 + miss / 8) * 40 + 16 + miss % 8, 1);
  }
  EXPECT_EQ(misses.describe(output.shape(), output.elements()), "zeros, one tile");
  misses.add(output, 1500, 1);
  EXPECT_EQ(misses.describe(output.shape(), output.elements()), "zeros, scattered");
}

}  // namespace
}  // namespace kernelgate::testing
