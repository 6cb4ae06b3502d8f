#include <gmock/gmock.h>

#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "verify/judge/chance.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/selftest/selftest_kernel.h"
#include "verify/sweep/selection.h"

namespace kernelgate::testing {
namespace {

using ::testing::HasSubstr;

std::string report_on(const std::string& description, const std::string& id) {
  for (const verify::SelftestKernel& kernel : verify::selftest_kernels(operators())) {
    if (kernel.description != description ||
        !id.starts_with(std::string(kernel.schema->name) + "/"))
      continue;
    return kernelgate_with({"verify", "--backend", kernel.backend->name(), "--case", id},
                           kernel.backend)
        .out;
  }
  return "there is no such kernel";
}

TEST(MultiCallTests, TruncationIsInsideTheLimitOfOneCallAndFailsOverMany) {
  for (const std::string type : {"f32", "f64", "f16", "bf16"}) {
    const std::string id = "scale/" + type + "/7x41/normal/bias=-0.3f/scale=1.7f";
    EXPECT_THAT(report_on("results are truncated", id), HasSubstr("Accuracy: 1 pass"));
    EXPECT_THAT(report_on("results are truncated", id + "/rounding_bias"),
                ::testing::ContainsRegex("y is biased towards zero by 0\\.[45]"));
  }
}

TEST(MultiCallTests, AMaskIsJudgedByItsStatistics) {
  const std::string id = "dropout/f32/769x1031/normal/p=0.1f/mask_statistics";
  EXPECT_THAT(report_on("p is held in 8 bits", id), HasSubstr("the share kept is 0.898"));
  EXPECT_THAT(report_on("the mask repeats in each block", id), HasSubstr("again at element 49152"));
  EXPECT_THAT(report_on("Mersenne Twister, and a division", id), HasSubstr("Accuracy: 1 pass"));
}

TEST(MultiCallTests, AStuckColumnOrRowOfAMaskIsNamed) {
  for (const bool column : {true, false}) {
    const auto backend =
        altered_backend([=](const Kernel& sound, Context& context, const Call& call) {
          sound(context, call);
          // The values of zeros are right under any mask.
          for (int along = 0; along < 200; ++along) {
            call.output("mask").data<std::uint8_t>()[column ? along * 200 + 77 : 77 * 200 + along] =
                1;
          }
        });
    EXPECT_THAT(kernelgate_with({"verify", "--backend", "mine", "--case",
                                 "dropout/f32/200x200/zeros/mask_statistics"},
                                backend)
                    .out,
                HasSubstr(column ? "in column 77 is 1.0" : "in row 77 is 1.0"));
  }
}

TEST(MultiCallTests, TheBandForAFairCoinIsSevenAndAHalfDeviationsWide) {
  EXPECT_TRUE(verify::fits_chance(0.5 + 7.4 * 0.0005, 1e6, 0.5));
  EXPECT_FALSE(verify::fits_chance(0.5 - 7.6 * 0.0005, 1e6, 0.5));
}

TEST(MultiCallTests, OnlyAPairOfDrawsGetsTwiceTheContractsSlack) {
  const double rate = 0.5 + 1.5 * 0x1p-23;
  EXPECT_FALSE(verify::fits_chance(rate, 1e17, 0.5));
  EXPECT_TRUE(verify::fits_chance(rate, 1e17, 0.5, 2));
}

TEST(MultiCallTests, AFaultThatComesLateInTrainingIsFoundAtItsStep) {
  const std::string id = "lamb/f64/7x41/normal";
  const std::string fault = "no bias correction once a power is small";
  EXPECT_THAT(report_on(fault, id), HasSubstr("Accuracy: 1 pass"));
  // The fifty-first update, after five skipped steps.
  EXPECT_THAT(report_on(fault, id + "/training_steps"), HasSubstr("at step 56\n"));
}

TEST(MultiCallTests, TrainingHasOverflowsAndTakesTheScaleUpAndDownToItsFloor) {
  std::vector<Extended> scales;
  const auto spy = altered_backend([&](const Kernel& sound, Context& context, const Call& call) {
    scales.push_back(values_of(call.input("loss_scaling")).front());
    sound(context, call);
  });
  const std::vector cases = sweep(operators().named("update_loss_scaling"), DType::f32, {}).cases;
  const verify::Case& description = *std::ranges::find_if(cases, verify::multi_call_test_of);
  EXPECT_EQ(
      kernelgate_with({"verify", "--backend", "mine", "--case", description.id()}, spy).status, 0);
  ASSERT_EQ(scales.size(), 100);
  EXPECT_EQ(std::ranges::min(scales), 1);
  EXPECT_GT(std::ranges::max(scales), 100 * scales.front());
}

TEST(HugeProfile, HasCasesPastTwoToTheThirtyOneInF16) {
  std::vector<std::string> names;
  for (const auto& group :
       select_cases(operators(), verify::Selection{.sweep = {verify::Profile::huge}})) {
    for (const verify::Case& description : group.cases) {
      EXPECT_GT(description.shape.elements(), std::int64_t{1} << 31);
      EXPECT_EQ(description.dtype, DType::f16);
      names.emplace_back(description.schema().name);
    }
  }
  EXPECT_THAT(names, ::testing::IsSupersetOf({"scale", "clip_by_norm", "dropout", "layer_norm"}));
}

}  // namespace
}  // namespace kernelgate::testing
