#include <gmock/gmock.h>

#include "tests/support/tensors.h"
#include "verify/cases/input_maker.h"

namespace kernelgate::testing {
namespace {

using reference::Allowance;
using reference::Precise;

/// Keeps what a formula says, unrounded.
class Recording final : public reference::Expectations {
 public:
  struct Output final : reference::Expected {
    void add(double value, const Allowance<double>& allowance) override {
      add(Extended{value}, {.magnitude = allowance.magnitude});
    }
    void add(Extended value, const Allowance<Extended>& allowance) override {
      values.push_back(value);
      magnitudes.push_back(allowance.magnitude);
    }
    std::vector<Extended> values;
    std::vector<Extended> magnitudes;
  };

  Recording(const verify::Problem& problem, const reference::Formula& formula) {
    verify::Tensors given = right_outputs(problem);
    formula(problem.call(given), *this);
  }
  explicit Recording(const verify::Problem& problem)
      : Recording(problem, problem.op->reference.precise()) {}

  reference::Expected& output(std::string_view name, std::size_t /*member*/) override {
    return outputs[std::string(name)];
  }

  std::map<std::string, Output> outputs;
};

/// The central difference of Σ dy·y with respect to one element of an f64 input.
Extended slope(const verify::Problem& forward, const std::string& input, std::int64_t index,
               const Tensor& dy) {
  constexpr double kStep = 0x1p-20;
  double& element = forward.inputs.at(input).front().values<double>()[index];
  const double original = element;
  const auto loss_at = [&](double value) {
    element = value;
    const std::vector<Extended> y = Recording(forward).outputs.at("y").values;
    Extended loss = 0;
    for (std::int64_t i = 0; i < dy.elements(); ++i) {
      loss += y[i] * reference::read(dy, i);
    }
    return loss;
  };
  const double above = original + kStep;
  const double below = original - kStep;
  const Extended result = (loss_at(above) - loss_at(below)) / (above - below);
  element = original;
  return result;
}

void expect_slopes(const verify::Problem& forward, const verify::Problem& gradient,
                   const std::string& input) {
  const std::vector<Extended> analytic = Recording(gradient).outputs.at("d" + input).values;
  ASSERT_EQ(std::ssize(analytic), forward.inputs.at(input).front().elements());
  for (std::int64_t index = 0; index < std::ssize(analytic); ++index) {
    // The step's square is 1e-12, and 64-bit values over the step are good to 1e-13.
    const Extended numeric = slope(forward, input, index, gradient.inputs.at("dy").front());
    EXPECT_LT(std::abs(analytic[index] - numeric), 1e-11) << input << "[" << index << "]";
  }
}

TEST(Reference, LayerNormGradMatchesFiniteDifferences) {
  verify::Problem forward = problem_of("layer_norm/f64/3x4/normal/epsilon=0.25");
  // Four quarters to a row, so that f64 holds the mean and the variance unrounded.
  forward.inputs["x"] = {
      tensor_of(DType::f64, {1, 2.5, -3, 4, 0.25, 0.5, 0, -1, 100, 101, 103, 99}, {3, 4})};
  verify::Problem gradient = problem_of("layer_norm_grad/f64/3x4/normal/epsilon=0.25");
  const verify::Tensors statistics = right_outputs(forward);
  gradient.inputs["x"] = forward.inputs["x"];
  gradient.inputs["scale"] = forward.inputs["scale"];
  gradient.inputs["mean"] = statistics.at("mean");
  gradient.inputs["variance"] = statistics.at("variance");
  for (const char* input : {"x", "scale", "bias"}) {
    expect_slopes(forward, gradient, input);
  }
}

TEST(Reference, DropoutGradMatchesFiniteDifferences) {
  for (const std::string options :
       {"", "/is_test=true", "/mode=downgrade_in_infer", "/mode=downgrade_in_infer/is_test=true"}) {
    const verify::Problem forward = problem_of("dropout/f64/12/normal/p=0.3f" + options);
    verify::Problem gradient = problem_of("dropout_grad/f64/12/normal/p=0.3f" + options);
    if (gradient.inputs.contains("mask"))
      gradient.inputs["mask"] = right_outputs(forward).at("mask");
    expect_slopes(forward, gradient, "x");
  }
}

TEST(Reference, TheFusedGradientMatchesFiniteDifferences) {
  const std::string rest = "/f64/3x4/normal/p=0.5/epsilon=0.25";
  verify::Problem forward = problem_of("fused_dropout_add_layer_norm" + rest);
  // Quarters, so that f64 holds the sum and its statistics unrounded, at each step too.
  forward.inputs["x"] = {
      tensor_of(DType::f64, {1, 2.5, -3, 4, 0.25, 0.5, 0, -1, 10, 11, 13, 9}, {3, 4})};
  forward.inputs["residual"] = {
      tensor_of(DType::f64, {0, 1, 2, 3, 1, -2, 4, 0.5, 7, 0, 1, 1}, {3, 4})};
  forward.inputs["x_bias"] = {tensor_of(DType::f64, {0.5, -1, 2, 0.25})};
  verify::Problem gradient = problem_of("fused_dropout_add_layer_norm_grad" + rest);
  const verify::Tensors saved = right_outputs(forward);
  for (const char* name : {"sum", "mask", "mean", "variance"}) {
    gradient.inputs[name] = saved.at(name);
  }
  ASSERT_THAT(values_of(saved.at("mask").front()), ::testing::IsSupersetOf({0, 1}));
  gradient.inputs["scale"] = forward.inputs["scale"];
  for (const char* input : {"x", "residual", "x_bias", "scale", "bias"}) {
    expect_slopes(forward, gradient, input);
  }
}

TEST(Reference, ColumnSumIsTheGradientOfABias) {
  const verify::Problem forward = problem_of("layer_norm/f64/5x3/normal");
  const verify::Problem sum = problem_of("column_sum/f64/5x3/normal");
  const std::vector<Extended> sums = Recording(sum).outputs.at("y").values;
  for (std::int64_t column = 0; column < 3; ++column) {
    EXPECT_LT(std::abs(sums[column] - slope(forward, "bias", column, sum.inputs.at("x").front())),
              1e-11);
  }
}

void expect_fast_near_precise(const verify::Case& one) {
  const verify::Problem problem = make_problem(one, 3);
  const Recording precise(problem);
  const Recording fast(problem, one.op->reference.fast(one.dtype));
  const Extended roundoff = reference::format_of(compute_type(one.dtype)).unit_roundoff;
  for (const auto& [name, right] : precise.outputs) {
    const std::vector<Extended>& values = fast.outputs.at(name).values;
    ASSERT_EQ(values.size(), right.values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == right.values[i] || (std::isnan(values[i]) && std::isnan(right.values[i])))
        continue;
      ASSERT_LE(std::abs(values[i] - right.values[i]), 0.05 * roundoff * right.magnitudes[i])
          << one.id() << " " << name << "[" << i << "]";
    }
  }
}

class FastReference : public ::testing::TestWithParam<std::string> {};

TEST_P(FastReference, IsWithinATwentiethOfARoundingOfBoost) {
  const verify::Operator& op = operators().named(GetParam());
  const bool long_columns = GetParam() == "column_sum";
  for (const DType dtype : {DType::f32, DType::f64}) {
    verify::Case one =
        verify::ordinary_case(op, dtype, long_columns ? Shape{1031, 2} : Shape{2, 1031});
    for (const verify::Pattern& data : verify::patterns_for(dtype)) {
      one.data = &data;
      expect_fast_near_precise(one);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Reference, FastReference, ::testing::ValuesIn(operator_names()),
                         [](const auto& test) { return test.param; });

TEST(Precise, ItsRootIsGoodToFiftyDigits) {
  for (const Extended value : {2.0L, 1e-4000L, 0.7L, 1e4000L}) {
    const Precise root = square_root(Precise(value));
    EXPECT_LT(std::abs(to_extended(root * root / value - Precise(1))), 1e-49);
  }
  EXPECT_TRUE(std::isnan(to_extended(square_root(Precise(-1)))));
}

TEST(Precise, NarrowingThroughExtendedRoundsOnce) {
  const Precise tie = Precise(1) + Precise(0x1p-53);
  EXPECT_EQ(static_cast<double>(to_extended(tie)), 1);
  EXPECT_EQ(static_cast<double>(to_extended(tie + Precise(0x1p-150))), 1 + 0x1p-52);
  EXPECT_EQ(static_cast<double>(to_extended(tie - Precise(0x1p-150))), 1);
}

}  // namespace
}  // namespace kernelgate::testing
