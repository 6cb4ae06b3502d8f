// The language-model operators, on values whose results are known without our references.
#include <gmock/gmock.h>

#include "kernelgate/kernelgate.h"
#include "tests/support/program.h"
#include "tests/support/tensors.h"

namespace kernelgate::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::ThrowsMessage;

constexpr Extended kMinusInfinity = -std::numeric_limits<Extended>::infinity();

class Layers : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (const std::string reason = backend_->unavailable_reason(); !reason.empty()) {
      GTEST_SKIP() << reason;
    }
    context_.emplace(backend_);
  }

  Context* context() { return context_ ? &*context_ : nullptr; }

  Tensor of(const std::vector<Extended>& values, const Shape& shape,
            DType dtype = DType::f32) const {
    return upload(*backend_, tensor_of(dtype, values, shape));
  }
  Tensor of(const std::vector<Extended>& values) const { return of(values, {std::ssize(values)}); }

  std::vector<double> read(const Tensor& tensor) {
    backend_->synchronize(*context());
    const std::vector<Extended> values = values_of(download(*backend_, tensor));
    return {values.begin(), values.end()};
  }

 private:
  std::shared_ptr<const Backend> backend_ = registry().backend(GetParam());
  std::optional<Context> context_;
};

TEST_P(Layers, GeluIsRelativelyAccurateInItsTail) {
  Tensor y;
  gelu(of({-5}), y, {}, context());
  EXPECT_THAT(read(y), ElementsAre(DoubleNear(-1.43325786e-6, 3e-12)));
  gelu(of({-5}), y, {GeluApproximation::tanh}, context());
  EXPECT_THAT(read(y), ElementsAre(DoubleNear(-2.29179620e-7, 1e-12)));
}

TEST_P(Layers, SoftmaxGivesZeroForAMaskedLogitAndNanForAMaskedRow) {
  const Tensor x = of({3, kMinusInfinity, kMinusInfinity, kMinusInfinity}, {2, 2});
  Tensor y;
  softmax(x, y, {}, context());
  EXPECT_THAT(read(y), ElementsAre(1, 0, IsNan(), IsNan()));
  softmax(x, y, {.log = true}, context());
  EXPECT_THAT(read(y), ElementsAre(0, kMinusInfinity, IsNan(), IsNan()));
}

TEST_P(Layers, CrossEntropyIgnoresARowAndNeverFollowsABadLabel) {
  const Tensor logits = of({7, 7, 7, 7, 7, 7}, {3, 2});
  const Tensor labels = of({1, -100, 0x1p40}, {3}, DType::i64);
  Tensor loss;
  Tensor logsumexp;
  Tensor dlogits;
  cross_entropy(logits, labels, loss, logsumexp, {}, context());
  cross_entropy_grad({logits, labels, logsumexp, of({2, 2, 2})}, dlogits, {}, context());
  EXPECT_THAT(read(loss), ElementsAre(DoubleNear(0.69314718, 1e-7), 0, IsNan()));
  EXPECT_THAT(read(dlogits),
              ElementsAre(DoubleNear(1, 1e-6), DoubleNear(-1, 1e-6), 0, 0, IsNan(), IsNan()));
}

TEST_P(Layers, RmsNormAddsTheResidualAndTheOffset) {
  const Tensor weight = of({0, 1});
  const Tensor residual = of({1, -3});
  Tensor y;
  Tensor inverse_rms;
  Tensor sum;
  rms_norm({of({1, 1}), &weight, &residual}, {y, inverse_rms, &sum},
           {.epsilon = 0, .weight_offset = 1}, context());
  EXPECT_THAT(read(sum), ElementsAre(2, -2));
  EXPECT_THAT(read(inverse_rms), ElementsAre(0.5));
  EXPECT_THAT(read(y), ElementsAre(1, -2));
}

TEST_P(Layers, RopeTurnsEitherKindOfPairByAQuarter) {
  const Tensor x = of({1, 2, 3, 4}, {1, 1, 1, 4});
  const Tensor cos = of({0, 0}, {1, 2});
  const Tensor sin = of({1, 1}, {1, 2});
  Tensor y;
  rope(x, cos, sin, y, {}, context());
  EXPECT_THAT(read(y), ElementsAre(-3, -4, 1, 2));
  rope(x, cos, sin, y, {.interleaved = true, .inverse = true}, context());
  EXPECT_THAT(read(y), ElementsAre(2, -1, 4, -3));
}

// The derived limit allows for squares that underflow, so no case asks for the first of these.
TEST_P(Layers, GlobalNormKeepsSquaresThatLeaveTheRangeOfF32) {
  for (const Extended unit : {0x1p-100L, 0x1p100L}) {
    Tensor norm;
    Tensor found;
    global_norm(std::array{of({3 * unit}), of({4 * unit, 0})}, norm, found, context());
    EXPECT_THAT(read(norm), ElementsAre(5 * unit));
    EXPECT_THAT(read(found), ElementsAre(0));
  }
}

TEST_P(Layers, GlobalNormOfNoTensorsIsZero) {
  Tensor norm;
  Tensor found;
  global_norm({}, norm, found, context());
  EXPECT_THAT(read(norm), ElementsAre(0));
}

TEST_P(Layers, QuantizeRoundsTiesToEvenAndKeepsAShortLastBlock) {
  Tensor y;
  Tensor scales;
  quantize_fp8(of({448, 17, 19, 0x3p-10, -896}), y, scales, {.block = 4}, context());
  EXPECT_THAT(read(scales), ElementsAre(1, 2));
  EXPECT_THAT(read(y), ElementsAre(448, 16, 20, 0x1p-8, -448));
}

TEST_P(Layers, AdamwsFirstStepIsTheLearningRateAfterTheDecay) {
  std::array params{of({8, 8})};
  std::array first{of({0, 0})};
  std::array second{of({0, 0})};
  const Tensor grad_scale = of({0.25});
  Tensor power1 = of({0.5});
  Tensor power2 = of({0.75});
  adamw(
      {params, std::array{of({8, -16})}, first, second, {}, of({0.5}), power1, power2, &grad_scale},
      {params, first, second, {}, power1, power2},
      {.beta1 = 0.5, .beta2 = 0.75, .epsilon = 0, .weight_decay = 0.5}, context());
  EXPECT_THAT(read(params[0]), ElementsAre(5.5, 6.5));
  EXPECT_THAT(read(first[0]), ElementsAre(1, -2));
  EXPECT_THAT(read(second[0]), ElementsAre(1, 4));
  EXPECT_THAT(read(power2), ElementsAre(0.5625));
}

INSTANTIATE_TEST_SUITE_P(Backends, Layers, ::testing::Values("cpu", "cuda", "cuda-sim", "xpu"),
                         [](const auto& test) { return test_name(test.param); });

TEST(Adamw, NamesAListThatDoesNotMatchTheParameters) {
  const auto check_with = [](const std::string& name, const std::vector<Tensor>& list) {
    verify::CaseInputs inputs = inputs_of("adamw/bf16/5/normal/with_masters");
    inputs.tensors[name] = list;
    return [inputs] { inputs.check_inputs(); };
  };
  EXPECT_THAT(check_with("grads", {}), ThrowsMessage<ArgumentError>(HasSubstr(
                                           "grads must have as many tensors as params, 1, not 0")));
  EXPECT_THAT(check_with("moment2", {Tensor(DType::f32, {4})}),
              ThrowsMessage<ArgumentError>(HasSubstr("moment2.0 must have shape 5")));
  EXPECT_THAT(check_with("master_params", {}),
              ThrowsMessage<ArgumentError>(HasSubstr("master_params is required for bf16")));
}

// So the measurement of every f32 on the CPU holds for the other backends too.
TEST(SharedMathematics, GivesTheSameBitsOnEveryBackend) {
  if (simd_targets().size() == 1)
    GTEST_SKIP() << "the portable target only emulates a fused multiply-add";
  for (const char* id :
       {"gelu/f32/20011/scale_30", "gelu_grad/f32/20011/normal", "swiglu/f32/20011/scale_30",
        "cross_entropy_grad/f32/7x2003/scale_30/other_statistics"}) {
    verify::CaseInputs inputs = inputs_of(id);
    // With a small logsumexp, the CPU would divide two exponentials in place of shifting one.
    if (inputs.tensors.contains("logsumexp")) {
      const Tensor& logsumexp = inputs.tensors["logsumexp"].front();
      std::fill_n(logsumexp.data<float>(), logsumexp.elements(), 50.0F);
    }
    const std::string on_cpu = bytes_of(outputs_on(registry().backend("cpu"), inputs));
    for (const char* name : {"cuda", "cuda-sim", "xpu"}) {
      if (!registry().backend(name)->unavailable_reason().empty()) continue;
      EXPECT_TRUE(bytes_of(outputs_on(registry().backend(name), inputs)) == on_cpu)
          << id << " " << name;
    }
  }
}

}  // namespace
}  // namespace kernelgate::testing
