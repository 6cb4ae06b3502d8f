#include <gmock/gmock.h>

#include "tests/support/tensors.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::testing {
namespace {

using reference::Expectation;
using reference::Precise;

/// Keeps what a formula says, unrounded.
class Recording final : public reference::Expectations {
 public:
  struct Output final : reference::Expected {
    void add(std::int64_t index, const Expectation<double>& expected) override {
      keep(index, expected);
    }
    void add(std::int64_t index, const Expectation<Extended>& expected) override {
      keep(index, expected);
    }

    template <class Number>
    void keep(std::size_t index, const Expectation<Number>& expected) {
      values.resize(std::max(values.size(), index + 1));
      roundings.resize(values.size());
      values[index] = expected.value;
      roundings[index] = expected.per_k > 0 ? expected.per_k : expected.strict.error;
    }

    std::vector<Extended> values;
    /// One rounding of each value's magnitude, or what a graph allows it at `strict`.
    std::vector<Extended> roundings;
  };

  Recording(const verify::CaseInputs& inputs, const reference::Formula& formula) {
    verify::Tensors given = right_outputs(inputs);
    formula(inputs.call(given), *this);
  }
  explicit Recording(const verify::CaseInputs& inputs)
      : Recording(inputs, inputs.op->reference.precise()) {}

  reference::Expected& output(std::string_view name, std::size_t /*member*/) override {
    return outputs[std::string(name)];
  }

  std::map<std::string, Output> outputs;
};

/// The central difference of Σ dy·y with respect to one element of an f64 input.
Extended slope(const verify::CaseInputs& forward, const std::string& input, std::int64_t index,
               const Tensor& dy) {
  constexpr double kStep = 0x1p-20;
  double& element = forward.tensors.at(input).front().values<double>()[index];
  const double original = element;
  const auto loss_at = [&](double value) {
    element = value;
    const std::vector<Extended> y =
        Recording(forward).outputs.at(std::string(forward.schema().outputs.front().name)).values;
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

void expect_slopes(const verify::CaseInputs& forward, const verify::CaseInputs& gradient,
                   const std::string& input, const std::string& upstream = "dy") {
  const std::vector<Extended> analytic = Recording(gradient).outputs.at("d" + input).values;
  ASSERT_EQ(std::ssize(analytic), forward.tensors.at(input).front().elements());
  for (std::int64_t index = 0; index < std::ssize(analytic); ++index) {
    // The step's square is 1e-12, and 64-bit values over the step are good to 1e-13.
    const Extended numeric = slope(forward, input, index, gradient.tensors.at(upstream).front());
    EXPECT_LT(std::abs(analytic[index] - numeric), 1e-11) << input << "[" << index << "]";
  }
}

TEST(Reference, LayerNormGradMatchesFiniteDifferences) {
  verify::CaseInputs forward = inputs_of("layer_norm/f64/3x4/normal/epsilon=0.25");
  // Four quarters to a row, so that f64 holds the mean and the variance unrounded.
  forward.tensors["x"] = {
      tensor_of(DType::f64, {1, 2.5, -3, 4, 0.25, 0.5, 0, -1, 100, 101, 103, 99}, {3, 4})};
  verify::CaseInputs gradient = inputs_of("layer_norm_grad/f64/3x4/normal/epsilon=0.25");
  const verify::Tensors statistics = right_outputs(forward);
  gradient.tensors["x"] = forward.tensors["x"];
  gradient.tensors["scale"] = forward.tensors["scale"];
  gradient.tensors["mean"] = statistics.at("mean");
  gradient.tensors["variance"] = statistics.at("variance");
  for (const char* input : {"x", "scale", "bias"}) {
    expect_slopes(forward, gradient, input);
  }
}

TEST(Reference, DropoutGradMatchesFiniteDifferences) {
  for (const std::string options :
       {"", "/is_test=true", "/mode=downgrade_in_infer", "/mode=downgrade_in_infer/is_test=true"}) {
    const verify::CaseInputs forward = inputs_of("dropout/f64/12/normal/p=0.3f" + options);
    verify::CaseInputs gradient = inputs_of("dropout_grad/f64/12/normal/p=0.3f" + options);
    if (gradient.tensors.contains("mask"))
      gradient.tensors["mask"] = right_outputs(forward).at("mask");
    expect_slopes(forward, gradient, "x");
  }
}

TEST(Reference, TheFusedGradientMatchesFiniteDifferences) {
  const std::string rest = "/f64/3x4/normal/p=0.5/epsilon=0.25";
  verify::CaseInputs forward = inputs_of("fused_dropout_add_layer_norm" + rest);
  // Quarters, so that f64 holds the sum and its statistics unrounded, at each step too.
  forward.tensors["x"] = {
      tensor_of(DType::f64, {1, 2.5, -3, 4, 0.25, 0.5, 0, -1, 10, 11, 13, 9}, {3, 4})};
  forward.tensors["residual"] = {
      tensor_of(DType::f64, {0, 1, 2, 3, 1, -2, 4, 0.5, 7, 0, 1, 1}, {3, 4})};
  forward.tensors["x_bias"] = {tensor_of(DType::f64, {0.5, -1, 2, 0.25})};
  verify::CaseInputs gradient = inputs_of("fused_dropout_add_layer_norm_grad" + rest);
  const verify::Tensors saved = right_outputs(forward);
  for (const char* name : {"sum", "mask", "mean", "variance"}) {
    gradient.tensors[name] = saved.at(name);
  }
  ASSERT_THAT(values_of(saved.at("mask").front()), ::testing::IsSupersetOf({0, 1}));
  gradient.tensors["scale"] = forward.tensors["scale"];
  for (const char* input : {"x", "residual", "x_bias", "scale", "bias"}) {
    expect_slopes(forward, gradient, input);
  }
}

/// The gradient's case, on the inputs and outputs of `forward`.
verify::CaseInputs gradient_of(const verify::CaseInputs& forward, const std::string& rest_of_id) {
  verify::CaseInputs gradient =
      inputs_of(std::string(forward.schema().name) + "_grad" + rest_of_id);
  verify::Tensors known = right_outputs(forward);
  known.insert(forward.tensors.begin(), forward.tensors.end());
  for (auto& [name, list] : gradient.tensors) {
    if (known.contains(name)) list = known.at(name);
  }
  return gradient;
}

TEST(Reference, TheGradientsThatAreGraphsMatchFiniteDifferences) {
  const std::vector<std::tuple<std::string, std::string, std::vector<std::string>>> all{
      {"rms_norm", "weight_offset=1", {"x", "weight"}},
      {"softmax", "", {"x"}},
      {"softmax", "log=true", {"x"}},
      {"cross_entropy", "label_smoothing=0.25/some_ignored", {"logits"}},
      {"gelu", "", {"x"}},
      {"gelu", "approximate=tanh", {"x"}},
      {"swiglu", "", {"gate", "up"}}};
  for (const auto& [op, options, inputs] : all) {
    const std::string rest = "/f64/3x4/normal/" + options;
    const verify::CaseInputs forward = inputs_of(op + rest);
    for (const std::string& input : inputs) {
      SCOPED_TRACE(op + rest);
      expect_slopes(forward, gradient_of(forward, rest), input,
                    op == "cross_entropy" ? "dloss" : "dy");
    }
  }
}

TEST(Reference, TheInverseOfRopeIsItsGradient) {
  for (const std::string id :
       {"rope/f64/2x2x2x4/normal", "rope/f64/2x2x2x4/normal/interleaved=true"}) {
    const verify::CaseInputs inverse = inputs_of(id + "/inverse=true");
    const std::vector<Extended> dx = Recording(inverse).outputs.at("y").values;
    for (std::int64_t index = 0; index < std::ssize(dx); ++index) {
      EXPECT_LT(
          std::abs(dx[index] - slope(inputs_of(id), "x", index, inverse.tensors.at("x").front())),
          1e-11);
    }
  }
}

TEST(Reference, ColumnSumIsTheGradientOfABias) {
  const verify::CaseInputs forward = inputs_of("layer_norm/f64/5x3/normal");
  const verify::CaseInputs sum = inputs_of("column_sum/f64/5x3/normal");
  const std::vector<Extended> sums = Recording(sum).outputs.at("y").values;
  for (std::int64_t column = 0; column < 3; ++column) {
    EXPECT_LT(std::abs(sums[column] - slope(forward, "bias", column, sum.tensors.at("x").front())),
              1e-11);
  }
}

void expect_fast_near_precise(const verify::Case& description) {
  const verify::CaseInputs inputs = make_case_inputs(description, 3);
  const Recording precise(inputs);
  const Recording fast(inputs, description.op->reference.fast(description.dtype));
  for (const auto& [name, right] : precise.outputs) {
    const std::vector<Extended>& values = fast.outputs.at(name).values;
    ASSERT_EQ(values.size(), right.values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == right.values[i] || (std::isnan(values[i]) && std::isnan(right.values[i])))
        continue;
      ASSERT_LE(std::abs(values[i] - right.values[i]), 0.05 * right.roundings[i])
          << description.id() << " " << name << "[" << i << "]";
    }
  }
}

class FastReference : public ::testing::TestWithParam<std::string> {};

TEST_P(FastReference, IsWithinATwentiethOfARoundingOfBoost) {
  const verify::Operator& op = operators().named(GetParam());
  const bool long_columns = GetParam() == "column_sum";
  // Boost's exponentials and error functions are slow.
  const std::int64_t length = op.reference.is_graph ? 67 : 1031;
  for (const DType dtype : {DType::f32, DType::f64}) {
    if (std::ranges::count(op.schema->dtypes, dtype) == 0) continue;
    verify::Case description =
        case_near(op, dtype, long_columns ? Shape{length, 2} : Shape{2, length});
    for (const verify::Pattern& data : verify::patterns_for(dtype)) {
      description.data = &data;
      expect_fast_near_precise(description);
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
