#include <gmock/gmock.h>

#include "kernelgate/kernelgate.h"
#include "tests/support/tensors.h"

namespace kernelgate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Holds a typed function to the call by name, on a case whose attributes are not the defaults.
class TypedFunction : public ::testing::Test {
 protected:
  void use(const std::string& id) { inputs_ = inputs_of(id); }
  const Tensor& in(const std::string& name) const { return inputs_.tensors.at(name).front(); }
  const std::vector<Tensor>& xs() const { return inputs_.tensors.at("xs"); }
  Tensor& out(const std::string& name) { return outputs_[name].emplace_back(); }
  std::vector<Tensor>& ys() { return outputs_["ys"] = std::vector<Tensor>(xs().size()); }

  bool matches_call_by_name() const {
    return bytes_of(outputs_) == bytes_of(outputs_on(registry().backend("cpu"), inputs_));
  }

 private:
  verify::CaseInputs inputs_;
  verify::Tensors outputs_;
};

TEST_F(TypedFunction, Scale) {
  use("scale/f16/9/normal/scale=3/bias=0.5/bias_after_scale=false");
  scale(in("x"), out("y"), {.scale = 3, .bias = 0.5, .bias_after_scale = false});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, RmsNormGrad) {
  use("rms_norm_grad/bf16/3x9/normal/weight_offset=1");
  rms_norm_grad({in("x"), &in("weight"), in("inverse_rms"), in("dy")}, {out("dx"), &out("dweight")},
                {.weight_offset = 1});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, SoftmaxGrad) {
  use("softmax_grad/f16/3x9/normal/log=true");
  softmax_grad(in("y"), in("dy"), out("dx"), {.log = true});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, CrossEntropy) {
  use("cross_entropy/f16/3x9/normal/label_smoothing=0.25/ignore_index=1/some_ignored");
  cross_entropy(in("logits"), in("labels"), out("loss"), out("logsumexp"),
                {.ignore_index = 1, .label_smoothing = 0.25});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, GeluGrad) {
  use("gelu_grad/f32/9/normal/approximate=tanh");
  gelu_grad(in("x"), in("dy"), out("dx"), {GeluApproximation::tanh});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, Swiglu) {
  use("swiglu/f32/9/normal");
  swiglu(in("gate"), in("up"), out("y"));
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, SwigluGrad) {
  use("swiglu_grad/f32/9/normal");
  swiglu_grad(in("gate"), in("up"), in("dy"), out("dgate"), out("dup"));
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, QuantizeFp8) {
  use("quantize_fp8/bf16/3x9/normal/format=e5m2/block=4");
  quantize_fp8(in("x"), out("y"), out("scales"), {.format = Fp8Format::e5m2, .block = 4});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, CheckFiniteAndUnscale) {
  use("check_finite_and_unscale/bf16/9/inf_last/few_tensors");
  check_finite_and_unscale(xs(), in("scale"), ys(), out("found_infinite"));
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, UpdateLossScaling) {
  use("update_loss_scaling/f32/9/normal/good_steps=2/incr_every_n_steps=3/"
      "decr_every_n_nan_or_inf=5/incr_ratio=4/decr_ratio=0.5");
  update_loss_scaling(
      {xs(), in("found_infinite"), in("loss_scaling"), in("good_steps"), in("bad_steps")},
      {ys(), out("loss_scaling_out"), out("good_steps_out"), out("bad_steps_out")},
      {.incr_every_n_steps = 3, .decr_every_n_nan_or_inf = 5, .incr_ratio = 4, .decr_ratio = 0.5});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, ClipByNorm) {
  use("clip_by_norm/f64/9/normal/max_norm=0.5");
  clip_by_norm(in("x"), out("y"), {.max_norm = 0.5});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, Lamb) {
  use("lamb/f16/9/normal/weight_decay=0/beta1=0.5/beta2=0.75/epsilon=0.125/always_adapt=true/"
      "multi_precision=true/skip_update=0");
  lamb({in("param"), in("grad"), in("learning_rate"), in("beta1_pow"), in("beta2_pow"),
        in("moment1"), in("moment2"), &in("master_param"), &in("skip_update")},
       {out("param_out"), out("moment1_out"), out("moment2_out"), out("beta1_pow_out"),
        out("beta2_pow_out"), &out("master_param_out")},
       {0, 0.5, 0.75, 0.125, true, true});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, Dropout) {
  use("dropout/f32/99/normal/p=0.25/seed=3/offset=4");
  dropout(in("x"), out("y"), out("mask"), {.p = 0.25, .seed = 3, .offset = 4});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, DropoutGrad) {
  use("dropout_grad/f32/99/normal/p=0.25/mode=downgrade_in_infer/is_test=true");
  dropout_grad(in("dy"), Tensor(), out("dx"), {0.25, DropoutMode::downgrade_in_infer, true});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, LayerNorm) {
  use("layer_norm/bf16/2x3x4/normal/epsilon=0.5/begin_norm_axis=2");
  layer_norm({in("x"), &in("scale"), &in("bias")}, {out("y"), out("mean"), out("variance")},
             {0.5, 2});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, LayerNormGrad) {
  use("layer_norm_grad/f32/2x3x4/normal/epsilon=0.5/begin_norm_axis=2");
  layer_norm_grad({in("x"), &in("scale"), in("mean"), in("variance"), in("dy")},
                  {&out("dx"), &out("dscale"), &out("dbias")}, {0.5, 2});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, FusedDropoutAddLayerNorm) {
  use("fused_dropout_add_layer_norm/f16/2x3x8/normal/p=0.25/mode=downgrade_in_infer/seed=3/"
      "offset=4/epsilon=0.5/begin_norm_axis=2");
  fused_dropout_add_layer_norm({in("x"), in("residual"), &in("x_bias"), &in("scale"), &in("bias")},
                               {out("y"), out("sum"), out("mask"), out("mean"), out("variance")},
                               {{0.25, DropoutMode::downgrade_in_infer, false, 3, 4}, {0.5, 2}});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, FusedDropoutAddLayerNormGrad) {
  use("fused_dropout_add_layer_norm_grad/f32/2x3x8/normal/p=0.25/epsilon=0.5/begin_norm_axis=2");
  fused_dropout_add_layer_norm_grad(
      {in("sum"), in("mask"), &in("scale"), in("mean"), in("variance"), in("dy")},
      {&out("dresidual"), &out("dx"), &out("dx_bias"), &out("dscale"), &out("dbias")},
      {{.p = 0.25}, {0.5, 2}});
  EXPECT_TRUE(matches_call_by_name());
}

TEST_F(TypedFunction, ColumnSum) {
  use("column_sum/f16/3x4/normal");
  column_sum(in("x"), out("y"));
  EXPECT_TRUE(matches_call_by_name());
}

TEST(Call, InfersOutputTypesAndShapes) {
  const Tensor x(DType::bf16, {2, 3, 4});
  Call call(registry().schema("LAYER_NORM"));
  call.set_input("x", x).set_attribute("begin_norm_axis", -1);
  EXPECT_EQ(call.infer_output("y"), x.type());
  EXPECT_EQ(call.infer_output("mean"), (TensorType{DType::f32, {6}}));
  EXPECT_EQ(Call(dropout_schema())
                .set_input("x", x)
                .set_attribute("is_test", "true")
                .infer_output("mask"),
            std::nullopt);
}

TEST(Call, ALiteralZeroIsANumber) {
  EXPECT_EQ(Call(scale_schema()).set_attribute("scale", 0).real("scale"), 0);
}

TEST(Call, AnUnknownArgumentListsTheKnownOnes) {
  EXPECT_THAT([] { Call(scale_schema()).set_attribute("factor", 2); },
              ThrowsMessage<ArgumentError>(HasSubstr("scale, bias, bias_after_scale")));
}

TEST(Call, AnEmptyListAndAScalarOfRankZeroAreValid) {
  Tensor found = tensor_of(DType::boolean, {1});
  check_finite_and_unscale({}, tensor_of(DType::f64, {2}, {}), {}, found);
  EXPECT_THAT(values_of(found), ElementsAre(0));
}

TEST(Registry, AnUnsupportedPairListsTheSupportedOnes) {
  EXPECT_THAT([] { registry().kernel("lamb", "cpu", DType::i8); },
              ThrowsMessage<UnsupportedError>(
                  ::testing::ContainsRegex("cpu/f32, cpu/f64, cpu/f16, cpu/bf16, .*eigen/f32")));
  auto partial = std::make_shared<Backend>(Backend::Traits{.name = "partial"});
  partial->add_kernel(scale_schema(), DType::f16, registry().kernel("scale", "cpu", DType::f16));
  Context context(partial);
  Tensor x = tensor_of(DType::f32, {1});
  EXPECT_THAT([&] { scale(x, x, {}, &context); },
              ThrowsMessage<UnsupportedError>(HasSubstr("supported there: f16")));
}

TEST(Registry, RefusesASecondEntryOfOneName) {
  Registry own = make_registry();
  EXPECT_THROW(own.add_operator(scale_schema()), Error);
  EXPECT_THROW(own.add_backend(make_cpu_backend()), Error);
}

TEST(CallCounter, CountsOnlyCallsThatRanWhileItWasAttached) {
  Context context(make_cpu_backend());
  Tensor single = tensor_of(DType::f32, {1});
  Tensor half = tensor_of(DType::f16, {1});
  CallCounter counter;
  scale(half, half, {}, &context);
  context.count_calls(&counter);
  scale(half, half, {}, &context);
  scale(half, half, {}, &context);
  clip_by_norm(single, single, {.max_norm = 1}, &context);
  EXPECT_THROW(scale(half, single, {}, &context), ArgumentError);
  EXPECT_EQ(counter.count("scale", DType::f16), 2);
  EXPECT_EQ(counter.report(), "clip_by_norm f32 1\nscale f16 2\n");
  counter.clear();
  EXPECT_EQ(counter.count("scale", DType::f16), 0);
}

}  // namespace
}  // namespace kernelgate::testing
