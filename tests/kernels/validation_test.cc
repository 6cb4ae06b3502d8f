#include <gmock/gmock.h>

#include "kernelgate/kernelgate.h"
#include "tests/support/tensors.h"

namespace kernelgate::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The name of the argument that `call` is refused for.
template <class Action>
std::string refused(const Action& action) {
  try {
    action();
  } catch (const ArgumentError& error) {
    return error.argument();
  }
  return "nothing";
}

std::string refused(const verify::CaseInputs& inputs) {
  return refused([&] { inputs.call().check_inputs(); });
}

std::string refused_with(const std::string& id, const std::string& attribute, Scalar value) {
  verify::CaseInputs inputs = inputs_of(id);
  inputs.attributes[attribute] = value;
  return refused(inputs);
}

class EachOperator : public ::testing::TestWithParam<std::string> {
 protected:
  static verify::CaseInputs ordinary() {
    return inputs_of(case_near(operators().named(GetParam()), DType::bf16, {3, 5}).id());
  }
};

TEST_P(EachOperator, NamesAnInputOfTheWrongType) {
  for (const auto& [name, list] : ordinary().tensors) {
    verify::CaseInputs inputs = ordinary();
    inputs.tensors[name] = {Tensor(name == "x" ? DType::boolean : DType::i16, list[0].shape())};
    EXPECT_THAT(refused(inputs), ::testing::AnyOf(name, name + ".0"));
  }
}

TEST_P(EachOperator, NamesASecondaryInputOfTheWrongShape) {
  EXPECT_EQ(refused(ordinary()), "nothing");
  for (const auto& [name, list] : ordinary().tensors) {
    verify::CaseInputs inputs = ordinary();
    if (name == inputs.schema().inputs.front().name) continue;
    inputs.tensors[name] = {Tensor(list[0].dtype(), {7})};
    EXPECT_THAT(refused(inputs), ::testing::AnyOf(name, name + ".0"));
  }
}

TEST_P(EachOperator, NamesAnOutputOfTheWrongShapeAndWritesNothing) {
  const verify::CaseInputs inputs = ordinary();
  for (const auto& [name, list] : inputs.make_outputs()) {
    verify::Tensors outputs =
        inputs.make_outputs([](const OutputSpec&, std::size_t, const TensorType& type) {
          return tensor_of(type.dtype, std::vector<Extended>(type.shape.elements(), 1), type.shape);
        });
    outputs[name] = {tensor_of(list[0].dtype(), {1, 1, 1, 1, 1, 1, 1})};
    const std::string before = bytes_of(outputs);
    EXPECT_THAT(refused([&] { run(inputs.call(outputs)); }), ::testing::AnyOf(name, name + ".0"));
    EXPECT_EQ(bytes_of(outputs), before);
  }
}

INSTANTIATE_TEST_SUITE_P(Validation, EachOperator, ::testing::ValuesIn(operator_names()),
                         [](const auto& test) { return test.param; });

TEST(Validation, AnAttributesRangeIsAboutItsRoundedValue) {
  EXPECT_EQ(refused_with("lamb/f32/4/normal", "beta2", 1 - 1e-9), "beta2");
  EXPECT_EQ(refused_with("lamb/f64/4/normal", "beta2", 1 - 1e-9), "nothing");
  EXPECT_EQ(refused_with("scale/f16/4/normal", "scale", 1e39), "scale");
  EXPECT_EQ(refused_with("dropout/f64/4/normal", "p", 1 + 1e-9), "nothing");
  EXPECT_EQ(refused_with("dropout/f64/4/normal", "p", 1.001), "p");
}

TEST(Validation, OnlyMaxNormMayBeInfinite) {
  const std::string clip = "clip_by_norm/f32/4/normal/max_norm=1";
  EXPECT_EQ(refused_with(clip, "max_norm", kInfinity), "nothing");
  EXPECT_EQ(refused_with(clip, "max_norm", 0), "max_norm");
  EXPECT_EQ(refused_with(clip, "max_norm", std::nan("")), "max_norm");
  EXPECT_EQ(refused_with("layer_norm/f32/2x2/normal", "epsilon", kInfinity), "epsilon");
}

TEST(Validation, IntegerAttributesMustFit) {
  EXPECT_EQ(refused_with("scale/i32/4/uniform", "bias", 1e19), "bias");
  EXPECT_EQ(refused_with("scale/i32/4/uniform", "bias", std::nan("")), "bias");
  EXPECT_EQ(refused_with("dropout/f32/4/normal", "mode", 2), "mode");
  for (const Scalar axis : {Scalar(2), Scalar(-3), Scalar(0.5)}) {
    EXPECT_EQ(refused_with("layer_norm/f32/2x2/normal", "begin_norm_axis", axis),
              "begin_norm_axis");
  }
}

TEST(Validation, RulesThatSpanArgumentsHold) {
  EXPECT_EQ(refused([] { inputs_of("lamb/f16/4/normal"); }), "multi_precision");
  EXPECT_EQ(refused_with("lamb/f32/4/normal", "multi_precision", true), "master_param");
  EXPECT_EQ(refused([] { inputs_of("dropout_grad/f32/4/normal/no_mask"); }), "mask");
  EXPECT_EQ(refused([] { inputs_of("layer_norm/f32/4x0/normal"); }), "x");
  EXPECT_EQ(refused([] { inputs_of("clip_by_norm/f32/4/normal"); }), "max_norm");
  verify::CaseInputs mixed = inputs_of("layer_norm/f16/2x2/normal");
  mixed.tensors["bias"] = {Tensor(DType::f32, {2})};
  EXPECT_EQ(refused(mixed), "bias");
}

TEST(Validation, AnOutputMayBeItsInputButNotOverlapIt) {
  std::array<float, 5> memory{1, 2, 3, 4, 5};
  Tensor x = Tensor::view(memory.data(), {4});
  Tensor shifted = Tensor::view(memory.data() + 1, {4});
  EXPECT_EQ(refused([&] { scale(x, shifted, {.scale = 2}); }), "y");
  scale(x, x, {.scale = 2});
  EXPECT_EQ(memory, (std::array<float, 5>{2, 4, 6, 8, 5}));
}

TEST(Validation, AnOutputMayNotBeAnotherInputOrOutput) {
  const verify::CaseInputs inputs = inputs_of("layer_norm_grad/f32/3x5/normal");
  verify::Tensors outputs = inputs.make_outputs();
  outputs["dbias"] = outputs["dscale"];
  EXPECT_THAT(refused([&] { run(inputs.call(outputs)); }), ::testing::AnyOf("dscale", "dbias"));
  outputs = inputs.make_outputs();
  outputs["dx"] = inputs.tensors.at("x");
  EXPECT_EQ(refused([&] { run(inputs.call(outputs)); }), "dx");
}

TEST(Validation, ALongListThatHasPassedIsRefusedOnceAMemberOverlaps) {
  const verify::CaseInputs inputs =
      inputs_of("check_finite_and_unscale/f32/50x3/normal/tensor_per_row");
  verify::Tensors outputs = inputs.make_outputs();
  ASSERT_EQ(outputs["ys"].size(), 50);
  run(inputs.call(outputs));
  outputs["ys"][7] = inputs.tensors.at("xs")[30];
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_EQ(refused([&] { run(inputs.call(outputs)); }), "ys.7");
  }
}

TEST(Validation, AListMayNotBeReplacedOutOfOrderOrInPart) {
  const std::vector xs{tensor_of(DType::f32, {1}), tensor_of(DType::f32, {2})};
  const Tensor divisor = tensor_of(DType::f32, {2});
  Tensor found;
  std::vector swapped{xs[1], xs[0]};
  EXPECT_THAT(refused([&] { check_finite_and_unscale(xs, divisor, swapped, found); }),
              ::testing::StartsWith("ys."));
  std::vector shorter{xs[0]};
  EXPECT_EQ(refused([&] { check_finite_and_unscale(xs, divisor, shorter, found); }), "ys");
  EXPECT_FALSE(found.defined());
}

TEST(Validation, TensorsMustBeOnTheBackendsDeviceAndOutputsWritable) {
  float value = 1;
  const Tensor host = Tensor::view(&value, {1});
  Tensor elsewhere(&value, {DType::f32, {1}}, Device::xpu);
  EXPECT_EQ(refused([&] { scale(host, elsewhere, {}); }), "y");
  EXPECT_THAT([&] { scale(elsewhere, elsewhere, {}); },
              ::testing::ThrowsMessage<Error>(
                  ::testing::HasSubstr("a call on xpu tensors needs a context")));
  Tensor constant = Tensor::view(&std::as_const(value), {1});
  EXPECT_EQ(refused([&] { scale(host, constant, {}); }), "y");
}

}  // namespace
}  // namespace kernelgate::testing
