#include <gmock/gmock.h>

#include <set>

#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "text/hash.h"
#include "verify/sweep/combinations.h"
#include "verify/sweep/selection.h"

namespace kernelgate::testing {
namespace {

using verify::Case;
using verify::Profile;

std::set<std::string> ids_where(const verify::Selection& selection, bool (*test)(const Case&)) {
  std::set<std::string> ids;
  for (const auto& group : select_cases(operators(), selection)) {
    for (const Case& description : group.cases) {
      if (test(description)) ids.insert(description.id());
    }
  }
  return ids;
}

TEST(SweepEditions, TheFirstIsStillTheSweepOfTheRelease) {
  std::uint64_t digest = 0;
  const auto ids = ids_where({}, [](const Case& description) { return description.edition == 1; });
  for (const std::string& id : ids) {
    digest = stable_hash(id, digest);
  }
  EXPECT_EQ(ids.size(), 21255);
  EXPECT_EQ(digest, 3002690114190599050U);
}

TEST(SweepEditions, TheSeedChoosesOnlyTheCasesThatSaySo) {
  const auto with_seed = [](std::uint64_t seed, bool (*test)(const Case&)) {
    return ids_where({.operators = {&operators().named("layer_norm")}, .sweep = {.seed = seed}},
                     test);
  };
  const auto is_seeded = [](const Case& description) { return description.is_seeded; };
  const auto is_fixed = [](const Case& description) { return !description.is_seeded; };
  EXPECT_EQ(with_seed(1, is_fixed), with_seed(2, is_fixed));
  std::set<std::string> both = with_seed(1, is_seeded);
  both.merge(with_seed(2, is_seeded));
  EXPECT_GT(both.size(), 120);
}

TEST(SweepEditions, OnlyTheFullProfileGoesPastTheLimitsOfALaunch) {
  const auto ids_past = [](Profile profile) {
    return ids_where(
        {.operators = {&operators().named("layer_norm")},
         .dtypes = {DType::f32},
         .sweep = {profile}},
        [](const Case& description) { return description.shape.elements() > 1 << 24; });
  };
  EXPECT_THAT(ids_past(Profile::full), ::testing::Contains(::testing::HasSubstr("/8388609x3/")));
  EXPECT_THAT(ids_past(Profile::quick), ::testing::IsEmpty());
}

TEST(Profiles, FullHoldsQuickWhichHoldsSmoke) {
  for (const char* name : {"rope", "gelu", "matmul", "attention"}) {
    const auto ids_in = [name](Profile profile) {
      return ids_where(
          {.operators = {&operators().named(name)}, .dtypes = {DType::f32}, .sweep = {profile}},
          [](const Case& /*any*/) { return true; });
    };
    EXPECT_TRUE(std::ranges::includes(ids_in(Profile::full), ids_in(Profile::quick))) << name;
    EXPECT_TRUE(std::ranges::includes(ids_in(Profile::quick), ids_in(Profile::smoke))) << name;
  }
}

TEST(EveryPair, HoldsEachTwoAlternativesInFewVariants) {
  const std::vector<verify::OptionChoices> axes{
      {"a", "b", "c", "d"}, {"e", "f"}, {"g", "h", "i"}, {"j", "k"}, {"l", "m", "n"}};
  const auto pairs_in = [](const std::vector<std::string>& variants) {
    std::set<std::pair<char, char>> pairs;
    for (const std::string& variant : variants) {
      for (const char first : variant) {
        for (const char second : variant) {
          pairs.emplace(first, second);
        }
      }
    }
    return pairs;
  };
  EXPECT_EQ(pairs_in(verify::every_pair(axes)), pairs_in(verify::every_combination(axes)));
  EXPECT_LE(verify::every_pair(axes).size(), 18);
}

TEST(ALargeShape, GetsTheDataThatShowsAnIgnoredEpsilon) {
  const auto with_epsilon = [](double epsilon) {
    return altered_backend([epsilon](const Kernel& sound, Context& context, const Call& call) {
      sound(context, Call(call).set_attribute("epsilon", epsilon));
    });
  };
  for (const double epsilon : {0.0, 1e-5}) {
    EXPECT_EQ(kernelgate_with({"verify", "--backend", "mine", "--op", "layer_norm", "--dtype",
                               "bf16", "--shape", "40x4096", "--failures", ""},
                              with_epsilon(epsilon))
                  .status,
              1);
  }
  // However large it is, and with a word on the rest.
  const verify::CaseGroup group =
      sweep(operators().named("layer_norm"), DType::bf16, {.shape = Shape{1 << 16, 4096}});
  EXPECT_THAT(group.cases, ::testing::Contains(::testing::Property(
                               &Case::id, ::testing::ContainsRegex("/small/.*epsilon=0"))));
  EXPECT_THAT(group.note, ::testing::HasSubstr("gets 6 of its"));
}

TEST(ALongList, IsCheckedThoughNotEveryTensorCanHaveGuardPages) {
  const std::vector<std::string> words{
      "verify",
      "--backend",
      "mine",
      "--failures",
      "",
      "--case",
      "check_finite_and_unscale/f32/17000x3/normal/tensor_per_row"};
  const auto overrunning = [](bool overruns) {
    return altered_backend([overruns](const Kernel& sound, Context& context, const Call& call) {
      sound(context, call);
      if (overruns) call.outputs("ys").back().data<float>()[3] = 0;
    });
  };
  EXPECT_EQ(kernelgate_with(words, overrunning(false)).status, 0);
  EXPECT_THAT(kernelgate_with(words, overrunning(true)).out,
              ::testing::HasSubstr("past the end of ys.16999"));
}

}  // namespace
}  // namespace kernelgate::testing
