#include <gmock/gmock.h>

#include "reference/native/native.h"
#include "tests/support/tensors.h"
#include "verify/judge/judge.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::testing {
namespace {

using reports::Verdict;
using verify::Level;

constexpr Extended kInfinity = std::numeric_limits<Extended>::infinity();
constexpr Extended kNan = std::numeric_limits<Extended>::quiet_NaN();

/// Keeps the last element that it is given.
struct LastExpectation final : reference::Expectations, reference::Expected {
  reference::Expected& output(std::string_view /*name*/, std::size_t /*member*/) override {
    return *this;
  }
  void add(std::int64_t /*index*/, const verify::Expectation<double>& /*expected*/) override {}
  void add(std::int64_t /*index*/, const verify::Expectation<Extended>& expected) override {
    last = expected;
  }

  verify::Expectation<Extended> last;
};

bool passes(DType dtype, Extended got, Extended expected, Extended magnitude) {
  const verify::CaseInputs inputs = inputs_of("scale/" + std::string(name_of(dtype)) + "/1/normal");
  LastExpectation kept;
  reference::NativeOutput(inputs.call(), kept, "y", {.k = 4})
      .add(expected, {.magnitude = magnitude});
  return verify::Limit<Extended>(dtype, Level::strict).measure(got, kept.last).passes();
}

/// The verdicts at `strict` and at `standard` on the right outputs after `change`.
template <class Change>
std::pair<Verdict, Verdict> verdicts(const std::string& id, const Change& change) {
  const verify::CaseInputs inputs = inputs_of(id);
  verify::Tensors outputs = right_outputs(inputs);
  change(outputs);
  const auto judged = judge(inputs, std::vector<verify::KernelOutputs>{{outputs, Level::strict},
                                                                       {outputs, Level::standard}});
  return {judged[0].verdict, judged[1].verdict};
}

auto filling(const std::string& output, Extended value) {
  return [=](verify::Tensors& outputs) {
    for (const Tensor& tensor : outputs.at(output)) {
      for (std::int64_t index = 0; index < tensor.elements(); ++index) {
        reference::write(tensor, index, value);
      }
    }
  };
}

constexpr std::pair kWrong{Verdict::fail, Verdict::fail};
constexpr std::pair kConvention{Verdict::fail, Verdict::pass};

TEST(Limit, IsHalfAnUlpPlusKRoundingsOfTheMagnitude) {
  // At r = 1.5 and m = 2: 2^-24 + 4·2^-23, which is four and a half ulps.
  EXPECT_TRUE(passes(DType::f32, 1.5 + 4 * 0x1p-23, 1.5, 2));
  EXPECT_FALSE(passes(DType::f32, 1.5 + 5 * 0x1p-23, 1.5, 2));
  EXPECT_TRUE(passes(DType::f64, 1.5 - 4 * 0x1p-52, 1.5, 2));
  EXPECT_FALSE(passes(DType::f64, 1.5 - 5 * 0x1p-52, 1.5, 2));
}

TEST(Limit, SixteenBitsGetOnlyTheNearerNeighbour) {
  EXPECT_TRUE(passes(DType::f16, 1, 1 + 0.49 * 0x1p-10, 1));
  EXPECT_FALSE(passes(DType::f16, 1 + 0x1p-10, 1 + 0.49 * 0x1p-10, 1));
}

TEST(Limit, TheUlpIsThatOfTheUnroundedValue) {
  EXPECT_EQ(reference::format_of(DType::f64).spacing(2 - 0x1p-60L), 0x1p-52);
  EXPECT_EQ(reference::format_of(DType::f16).spacing(0), 0x1p-24);
}

TEST(Limit, HasNoAbsoluteTolerance) {
  EXPECT_FALSE(passes(DType::f32, 0, 1e-30, 1e-30));
  EXPECT_FALSE(passes(DType::f32, 0, 1e-40, 1e-40));
}

TEST(Limit, NanAndInfinityMustMatch) {
  EXPECT_TRUE(passes(DType::f32, kNan, kNan, kNan));
  EXPECT_FALSE(passes(DType::f32, kNan, 1, 1));
  EXPECT_FALSE(passes(DType::f32, 1, kNan, kNan));
  EXPECT_FALSE(passes(DType::f32, -kInfinity, kInfinity, kInfinity));
  EXPECT_FALSE(passes(DType::f32, 2, 1, kInfinity));
}

TEST(Limit, AnInfinityPassesOnlyWhereTheMarginReachesIt) {
  EXPECT_TRUE(passes(DType::f16, kInfinity, 65519.99, 65520));
  EXPECT_FALSE(passes(DType::f16, kInfinity, 65519.9, 65520));
  EXPECT_FALSE(passes(DType::f16, -kInfinity, 70000, 70000));
  EXPECT_FALSE(passes(DType::f16, 65504, 70000, 70000));
}

TEST(Judge, EachOutputOfEachOperatorIsLookedAtToItsLastElement) {
  for (const verify::Operator* op : library_operators()) {
    for (const DType dtype : op->schema->dtypes) {
      const std::string id = case_near(*op, dtype, {3, 37}).id();
      EXPECT_EQ(verdicts(id, [](verify::Tensors&) {}), std::pair(Verdict::pass, Verdict::pass))
          << id;
      for (const auto& entry : inputs_of(id).make_outputs()) {
        const auto spoil_last = [&entry](verify::Tensors& outputs) {
          const Tensor& tensor = outputs.at(entry.first).back();
          const Extended right = reference::read(tensor, tensor.elements() - 1);
          const Extended wrong = is_float(tensor.dtype()) ? right * 1.25 + 0.25
                                 : right == 2             ? 3
                                                          : 2;
          reference::write(tensor, tensor.elements() - 1, wrong);
        };
        EXPECT_EQ(verdicts(id, spoil_last), kWrong) << id << " " << entry.first;
      }
    }
  }
}

TEST(Judge, AllZerosFailForEveryFloatingPointOutput) {
  for (const verify::Operator* op : library_operators()) {
    for (const DType dtype : op->schema->dtypes) {
      if (!is_float(dtype)) continue;
      const std::string id = case_near(*op, dtype, {5, 293}).id();
      for (const auto& [name, list] : inputs_of(id).make_outputs()) {
        if (!is_float(list.front().dtype())) continue;
        EXPECT_EQ(verdicts(id, filling(name, 0)), kWrong) << id << " " << name;
      }
    }
  }
}

TEST(Judge, ATensorWithinItsNormMustComeBackExactly) {
  const auto one_ulp_off = [](verify::Tensors& outputs) {
    float& first = outputs.at("y").front().values<float>()[0];
    first = std::nextafter(first, 0.0F);
  };
  EXPECT_EQ(verdicts("clip_by_norm/f32/9/normal/max_norm=100", one_ulp_off), kWrong);
  EXPECT_EQ(verdicts("clip_by_norm/f32/9/normal/max_norm=1", one_ulp_off).first, Verdict::pass);
}

TEST(Judge, StandardAcceptsTheListedConventionsAndNoMore) {
  EXPECT_EQ(verdicts("check_finite_and_unscale/f32/9/inf_last", filling("ys", 0)), kConvention);
  EXPECT_EQ(verdicts("check_finite_and_unscale/f32/9/inf_last", filling("found_infinite", 0)),
            kWrong);
  EXPECT_EQ(verdicts("check_finite_and_unscale/f32/9/normal", filling("found_infinite", 1)),
            kWrong);
  EXPECT_EQ(
      verdicts("check_finite_and_unscale/f16/9/offset/scale=1e-6", filling("found_infinite", 0)),
      kConvention);
  EXPECT_EQ(verdicts("dropout_grad/f32/1/nan_first/p=1", filling("dx", kNan)), kConvention);
  EXPECT_EQ(verdicts("dropout_grad/f32/1/normal/p=1", filling("dx", kNan)), kWrong);
  const std::string update =
      "update_loss_scaling/f32/1/normal/incr_every_n_steps=4/decr_every_n_nan_or_inf=2/"
      "incr_ratio=2/decr_ratio=0.5";
  EXPECT_EQ(verdicts(update + "/good_steps=9", filling("good_steps_out", 10)), kConvention);
  EXPECT_EQ(verdicts(update + "/good_steps=3", filling("good_steps_out", 4)), kWrong);
}

TEST(Judge, StandardTakesAnyMaskWithTheRightKeepRate) {
  const auto redrawn_at = [](const std::string& options) {
    const verify::Tensors other =
        right_outputs(inputs_of("dropout/f32/9999/normal/mode=downgrade_in_infer" + options));
    return [other](verify::Tensors& outputs) { outputs = other; };
  };
  const std::string id = "dropout/f32/9999/normal/mode=downgrade_in_infer/p=0.25";
  EXPECT_EQ(verdicts(id, redrawn_at("/p=0.25/seed=1")), kConvention);
  EXPECT_EQ(verdicts(id, redrawn_at("/p=0.3")), kWrong);
  EXPECT_EQ(verdicts(id, redrawn_at("/p=1")), kWrong);
}

TEST(Judge, TheEdgeOfTheRangeIsAdvisoryOnlyAtStandard) {
  EXPECT_EQ(verdicts("clip_by_norm/f32/9/squares_overflow/max_norm=1", filling("y", 0)),
            std::pair(Verdict::fail, Verdict::advisory));
  // The edge of f16's range is nowhere near that of the compute type.
  EXPECT_EQ(verdicts("clip_by_norm/f16/9/squares_overflow/max_norm=1", filling("y", 0)), kWrong);
}

TEST(Judge, UnderflowExcusesNothingInATensorThatIsNotClipped) {
  EXPECT_EQ(verdicts("clip_by_norm/f32/9/squares_underflow/max_norm=1", filling("y", kNan)),
            kWrong);
}

TEST(Judge, ANanExcusesNothingInAnotherLongRow) {
  const auto spread = [](verify::Tensors& outputs) {
    reference::write(outputs.at("y").front(), 0, kNan);
  };
  for (const std::string op : {"rms_norm", "softmax"}) {
    verify::CaseInputs inputs = inputs_of(op + "/f32/2x16392/normal");
    reference::write(inputs.tensors.at("x").front(), 2 * 16392 - 1, kNan);
    verify::Tensors outputs = inputs.reference_outputs();
    EXPECT_EQ(judge_stored(inputs, {outputs}).verdict, Verdict::pass) << op;
    spread(outputs);
    EXPECT_EQ(judge_stored(inputs, {outputs}).verdict, Verdict::fail) << op;
  }
}

TEST(Judge, AFailureOfTheMeanSquareStillSaysWhatWasNotChecked) {
  const verify::CaseInputs inputs = inputs_of("rms_norm_grad/f32/4096x64/normal");
  const Tensor dweight = inputs.reference_outputs().at("dweight").front();
  // Between √n and n roundings of the sum of 4,096 terms whose size is about 1.
  for (float& value : dweight.values<float>()) {
    value += 0.2F;
  }
  const reports::Judgement judgement = judge_stored(inputs, {{{"dweight", {dweight}}}});
  EXPECT_EQ(judgement.check, reports::Check::rms_error);
  EXPECT_THAT(judgement.unchecked, ::testing::ElementsAre("dx (absent)"));
}

TEST(Judge, AShortMaskThatDropsEverythingFails) {
  const auto drop_all = [](verify::Tensors& outputs) {
    filling("y", 0)(outputs);
    filling("mask", 0)(outputs);
  };
  EXPECT_EQ(verdicts("dropout/f32/64/normal", drop_all), kWrong);
}

TEST(Judge, AnInfiniteGradientMustMatchUnlessItsFactorMayRoundToZero) {
  verify::CaseInputs inputs = inputs_of("layer_norm_grad/f32/1x2/zeros/epsilon=1e4");
  inputs.tensors["dy"] = {tensor_of(DType::f32, {kInfinity, 1}, {1, 2})};
  for (const auto& [x, verdict] :
       {std::pair{1e-44, Verdict::advisory}, std::pair{1e-30, Verdict::fail}}) {
    inputs.tensors["x"] = {tensor_of(DType::f32, {-x, x}, {1, 2})};
    verify::Tensors outputs = right_outputs(inputs);
    reference::write(outputs.at("dscale").front(), 0, kNan);
    EXPECT_EQ(judge_stored(inputs, {outputs, Level::strict}).verdict, verdict);
  }
}

TEST(Judge, LambsWeightsAreAdvisoryWhereTheUpdateIsOnlyNoise) {
  verify::CaseInputs inputs =
      inputs_of("lamb/f32/1/zeros/beta1=0.5/beta1_pow=0.5/epsilon=1/weight_decay=1/first_step");
  inputs.tensors["param"] = {tensor_of(DType::f32, {1})};
  for (const auto& [moment, verdict] :
       {std::pair{-1 + 0x1p-24, Verdict::advisory}, std::pair{-0.5, Verdict::fail}}) {
    inputs.tensors["moment1"] = {tensor_of(DType::f32, {moment})};
    verify::Tensors outputs = right_outputs(inputs);
    filling("param_out", 1000)(outputs);
    EXPECT_EQ(judge_stored(inputs, {outputs, Level::strict}).verdict, verdict);
  }
}

}  // namespace
}  // namespace kernelgate::testing
