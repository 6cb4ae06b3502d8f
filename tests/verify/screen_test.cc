// A case that is screened gets the verdict that judging every element would give.
#include <gmock/gmock.h>

#include <random>

#include "tests/support/tensors.h"
#include "verify/judge/judge.h"

namespace kernelgate::testing {
namespace {

class Screened : public ::testing::Test {
 protected:
  static constexpr std::int64_t kRows = 515;
  static constexpr std::int64_t kColumns = 131;

  void make(const std::string& op, const std::string& data = "normal") {
    inputs = inputs_of(op + "/bf16/515x131/" + data);
    outputs = inputs.reference_outputs();
  }

  reports::Judgement judged(double most_exact_work = 1 << 18) const {
    const verify::KernelOutputs result{.outputs = outputs, .most_exact_work = most_exact_work};
    return verify::judge(inputs, {&result, 1}).front();
  }

  void scale_tile(std::int64_t top, std::int64_t left, std::int64_t side, Extended factor) const {
    const Tensor& y = outputs.at("y").front();
    for (std::int64_t index = 0; index < side * side; ++index) {
      const std::int64_t place = (top + index / side) * kColumns + left + index % side;
      reference::write(y, place, factor * reference::read(y, place));
    }
  }

  verify::CaseInputs inputs;
  verify::Tensors outputs;
};

TEST_F(Screened, RightOutputsPassAndTheRecordSaysWhatWasJudgedExactly) {
  for (const char* data : {"normal", "outliers", "scale_30"}) {
    make("softmax", data);
    const reports::Judgement judgement = judged();
    EXPECT_EQ(judgement.verdict, reports::Verdict::pass) << data;
    const reports::ScreenedOutput& record = judgement.screened.at("y");
    EXPECT_EQ(record.elements, kRows * kColumns);
    if (std::string_view(data) == "normal") {
      EXPECT_LT(record.exact_elements, record.elements / 8);
    }
    const auto ends_the_tensor = [](const reports::ExactRegion& region) {
      return region.first[0] + region.extents[0] == kRows;
    };
    EXPECT_TRUE(std::ranges::any_of(record.exact_regions, ends_the_tensor));
    EXPECT_THAT(judged(verify::kMostExactWork).screened, ::testing::IsEmpty());
  }
}

TEST_F(Screened, OneWrongTileOrElementIsFoundAnywhere) {
  std::mt19937 random(1);
  for (const Extended factor : {1.02L, 0.0L, -1.0L, Extended(NAN), Extended(INFINITY)}) {
    for (const std::int64_t side : {1, 16}) {
      make("softmax");
      const auto top = static_cast<std::int64_t>(random() % (kRows - side));
      const auto left = static_cast<std::int64_t>(random() % (kColumns - side));
      scale_tile(top, left, side, factor);
      const reports::Judgement judgement = judged();
      ASSERT_EQ(judgement.verdict, reports::Verdict::fail) << factor << " " << top << " " << left;
      EXPECT_THAT(judgement.screened, ::testing::SizeIs(1));
    }
  }
}

TEST_F(Screened, ManyDifferencesThatAreAllowedHideNoWrongTile) {
  // Large rows cancel to anything in the gradient's bracket, so their errors may be many ULPs.
  inputs = inputs_of("softmax_grad/bf16/515x131/normal");
  const Tensor& y = inputs.tensors.at("y").front();
  const Tensor& dy = inputs.tensors.at("dy").front();
  for (std::int64_t index = 0; index < 40 * kColumns; ++index) {
    const std::int64_t place = index / kColumns * 12 * kColumns + index % kColumns;
    reference::write(y, place, index % kColumns < 128 ? 1.0 / 128 : 0);
    reference::write(dy, place, 1024.0);
  }
  outputs = {{"y", inputs.reference_outputs().at("dx")}};
  const Tensor dx = outputs.at("y").front();
  for (std::int64_t row = 0; row < 40; ++row) {
    reference::write(dx, row * 12 * kColumns, 1e-6);
  }
  const auto verdict = [&] {
    const verify::KernelOutputs result{.outputs = {{"dx", {dx}}}, .most_exact_work = 1 << 18};
    const reports::Judgement judgement = verify::judge(inputs, {&result, 1}).front();
    EXPECT_THAT(judgement.screened, ::testing::SizeIs(1));
    return judgement.verdict;
  };
  ASSERT_EQ(verdict(), reports::Verdict::pass);
  scale_tile(301, 64, 8, 1.05);
  EXPECT_EQ(verdict(), reports::Verdict::fail);
}

TEST(Skimming, ChangesNoFigureOfAJudgement) {
  // Elements are weighed one by one where their signed errors are wanted.
  for (const char* id : {"rms_norm/bf16/70x301/normal", "softmax/bf16/70x301/scale_30",
                         "swiglu/f16/70x301/outliers", "gelu/bf16/70x301/any_exponent"}) {
    const verify::CaseInputs inputs = inputs_of(id);
    const verify::Tensors outputs = outputs_on(registry().backend("cpu"), inputs);
    for (const verify::Level level : {verify::Level::strict, verify::Level::standard}) {
      verify::SignedErrors errors;
      const auto figures = [&](verify::SignedErrors* signed_errors) {
        const verify::KernelOutputs result{outputs, level, signed_errors};
        const reports::Judgement found = verify::judge(inputs, {&result, 1}).front();
        return std::tuple(found.verdict, found.limit_used, found.max_ulp, found.margin_used,
                          found.sensitivity);
      };
      EXPECT_EQ(figures(nullptr), figures(&errors)) << id;
    }
  }
}

}  // namespace
}  // namespace kernelgate::testing
