// What holds on every backend whose memory is not the host's. One that is unavailable is skipped.
#include <gmock/gmock.h>

#include "kernelgate/kernelgate.h"
#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class EachDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (const std::string reason = backend->unavailable_reason(); !reason.empty()) {
      GTEST_SKIP() << reason;
    }
  }

  Tensor on_device(DType dtype, const std::vector<Extended>& values) const {
    return upload(*backend, tensor_of(dtype, values));
  }

  std::shared_ptr<const Backend> backend = registry().backend(GetParam());
};

TEST_P(EachDevice, PassesTheFieldCases) {
  for (const std::string& name : field_case_names()) {
    EXPECT_THAT(kernelgate_with({"verify", field_case(name), "--backend", GetParam()}).out,
                ::testing::EndsWith("Accuracy: 1 pass\n"))
        << name;
  }
}

TEST_P(EachDevice, GivesTheSameBitsInAnyPlacement) {
  for (const verify::Operator* op : library_operators()) {
    for (const DType dtype : op->schema->dtypes) {
      if (!backend->supports(*op->schema, dtype)) continue;
      const verify::Case description = case_near(*op, dtype, {19, 520});
      verify::CaseInputs inputs = make_case_inputs(description, 1);
      const std::string plain = bytes_of(outputs_on(backend, inputs));
      inputs.placement = {.in_place = true, .misaligned = true};
      EXPECT_TRUE(bytes_of(outputs_on(backend, inputs)) == plain) << description.id();
    }
  }
}

TEST_P(EachDevice, DrawsTheMasksOfTheCpu) {
  for (const DType dtype : kFloatTypes) {
    if (!backend->supports(dropout_schema(), dtype)) continue;
    // Enough elements for a few draws to need their last eight bits.
    const verify::CaseInputs inputs = inputs_of("dropout/" + std::string(name_of(dtype)) +
                                                "/200003/normal/p=0.3f/seed=-5/offset=8589934593");
    EXPECT_TRUE(bytes_of(outputs_on(backend, inputs).at("mask").front()) ==
                bytes_of(outputs_on(registry().backend("cpu"), inputs).at("mask").front()))
        << name_of(dtype);
  }
}

TEST_P(EachDevice, LeavingOneGradientOutDoesNotChangeTheOthers) {
  for (const std::string shape : {"37x263", "3x16392"}) {
    verify::CaseInputs inputs = inputs_of("layer_norm_grad/f32/" + shape + "/normal");
    const verify::Tensors all = outputs_on(backend, inputs);
    for (const auto& left_out : std::vector<decltype(inputs.left_out)>{
             {"dx"}, {"dscale"}, {"dbias"}, {"dscale", "dbias"}}) {
      inputs.left_out = left_out;
      verify::Tensors rest = all;
      std::erase_if(rest, [&](const auto& entry) { return left_out.contains(entry.first); });
      EXPECT_TRUE(bytes_of(outputs_on(backend, inputs)) == bytes_of(rest)) << shape;
    }
  }
}

TEST_P(EachDevice, NamesATensorThatIsOnTheHost) {
  Context context(backend);
  Tensor y;
  EXPECT_THAT([&] { scale(tensor_of(DType::f32, {1}), y, {}, &context); },
              ThrowsMessage<ArgumentError>(HasSubstr("x must be on")));
  Tensor on_host = tensor_of(DType::f32, {1});
  EXPECT_THAT([&] { scale(on_device(DType::f32, {1}), on_host, {}, &context); },
              ThrowsMessage<ArgumentError>(HasSubstr("y must be on")));
}

TEST_P(EachDevice, ReturnsEachPowerToWhereItCameFrom) {
  Context context(backend);
  const Tensor ones = on_device(DType::f32, {1});
  const Tensor on_host = tensor_of(DType::f32, {0.5});
  Tensor param;
  Tensor moment1;
  Tensor moment2;
  Tensor power1;
  Tensor power2;
  const auto step = [&](const Tensor& learning_rate) {
    lamb({ones, ones, learning_rate, on_host, on_device(DType::f32, {0.25}), ones, ones},
         {param, moment1, moment2, power1, power2}, {.beta1 = 0.5, .beta2 = 0.25}, &context);
    backend->synchronize(context);
  };
  step(ones);
  EXPECT_THAT(power1.values<float>(), ElementsAre(0.25));
  EXPECT_EQ(power2.device(), backend->traits().device);
  EXPECT_THAT(values_of(download(*backend, power2)), ElementsAre(0.0625));

  EXPECT_THAT([&] { step(on_host); },
              ThrowsMessage<ArgumentError>(HasSubstr("learning_rate must be on")));
  power1 = on_device(DType::f32, {0});
  EXPECT_THAT([&] { step(ones); },
              ThrowsMessage<ArgumentError>(HasSubstr("beta1_pow_out must be on host")));
}

INSTANTIATE_TEST_SUITE_P(Devices, EachDevice, ::testing::Values("cuda", "cuda-sim", "xpu"),
                         [](const auto& test) { return test_name(test.param); });

TEST(Cuda, WithoutAGpuItSaysWhyAndNamingItExitsTwo) {
  const std::string reason = registry().backend("cuda")->unavailable_reason();
  if (reason.empty()) GTEST_SKIP() << "this machine has a GPU";
  EXPECT_THAT(kernelgate_with({"list"}).out, HasSubstr("unavailable: " + reason));
  for (const char* command : {"list", "verify", "bench"}) {
    const Outcome outcome = kernelgate_with({command, "--backend", "cuda"});
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.errors, HasSubstr(reason)) << command;
  }
  EXPECT_THAT([] { default_context(Device::cuda); }, ThrowsMessage<Error>(HasSubstr(reason)));
}

TEST(Cuda, AGpuThatDoesNotExistIsUnavailable) {
  EXPECT_NE(make_cuda_backend(1000)->unavailable_reason(), "");
}

}  // namespace
}  // namespace kernelgate::testing
