// What the xpu kernels ask of their device.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "bench/throughput.h"
#include "kernelgate/kernelgate.h"
#include "kernels/xpu/backend.h"
#include "kernels/xpu/driver.h"
#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "verify/execute/staged_call.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using verify::Profile;
using xpu::XpuBackend;

TEST(Xpu, TheSmokeProfileReachesEveryKernelVariant) {
  const auto backend = std::make_shared<XpuBackend>();
  expect_smoke_to_pass(backend);
  EXPECT_GT(xpu::all_kernels().size(), 40);
  EXPECT_THAT(
      backend->device().kernels_launched(),
      ::testing::IsSupersetOf(std::vector(xpu::all_kernels().begin(), xpu::all_kernels().end())));
  EXPECT_EQ(backend->device().scratch_in_use(), 0);
}

TEST(Xpu, KernelsFitADeviceWithLittleOfEverything) {
  expect_smoke_to_pass(make_xpu_backend(
      {.clusters = 3, .cores = 5, .local_bytes = 2048, .shared_bytes = 2048, .l3_bytes = 64}));
  expect_smoke_to_pass(make_xpu_backend({.clusters = 1, .cores = 1}));
}

TEST(Xpu, TheOrderOfCoresAndClustersChangesNoBit) {
  for (const verify::Operator* op : library_operators()) {
    for (const Shape& shape : {Shape{131, 1031}, Shape{3, 16392}}) {
      const verify::Case description = case_near(*op, DType::f32, shape);
      const verify::CaseInputs inputs = make_case_inputs(description, 0);
      EXPECT_TRUE(bytes_of(outputs_on(make_xpu_backend({.seed = 1}), inputs)) ==
                  bytes_of(outputs_on(make_xpu_backend({.seed = 2}), inputs)))
          << description.id();
    }
  }
}

// In place, the outputs are the optimiser's state; otherwise they must keep their poison.
TEST(Xpu, AFailedScratchAllocationIsReportedLeaksNothingAndWritesNothing) {
  const auto backend = std::make_shared<XpuBackend>();
  std::map<std::string_view, int> failures;
  for (const verify::Case& description : sweep_on(*backend, Profile::smoke)) {
    if (description.dtype != DType::f16) continue;
    verify::StagedCall call(make_case_inputs(description, 0), backend, 1);
    const std::string before = bytes_of(call.outputs());
    for (int ration = 0;; ++ration) {
      backend->device().ration_scratch(ration);
      try {
        call.run();
        break;
      } catch (const Error& error) {
        ASSERT_THAT(error.what(), HasSubstr(": xpu scratch: no workspace")) << description.id();
      }
      ++failures[description.schema().name];
      ASSERT_EQ(backend->device().scratch_in_use(), 0) << description.id();
      ASSERT_TRUE(bytes_of(call.outputs()) == before)
          << description.id() << ", allocation " << ration;
    }
  }
  for (const char* op : {"lamb", "clip_by_norm", "layer_norm_grad", "column_sum"}) {
    EXPECT_GT(failures[op], 1) << op;
  }
}

TEST(Xpu, LambReturnsItsScalarsToWhereTheyCameFromInEveryCombination) {
  const std::vector tested_backends{verify::under_test(make_xpu_backend())};
  const std::array<std::string, 3> scalars{"beta1_pow", "beta2_pow", "skip_update"};
  for (int choice = 0; choice < 32; ++choice) {
    std::string id = "lamb/f16/700/normal/multi_precision=true/weight_decay=0/always_adapt=true";
    for (int scalar = 0; scalar < 3; ++scalar) {
      if ((choice >> scalar & 1) != 0) id += "/" + scalars[scalar] + "_on_host";
    }
    id += (choice & 8) != 0 ? "/skip_update=1" : "/skip_update=0";
    id += (choice & 16) != 0 ? "/in_place" : "";
    const reports::Judgement judged = run_and_judge(inputs_of(id), tested_backends, {1}).front();
    EXPECT_EQ(judged.verdict, reports::Verdict::pass) << id << " " << judged.message;
  }
}

class XpuDma : public ::testing::TestWithParam<std::string> {};

TEST_P(XpuDma, IsWithinAQuarterOfTheNecessaryBytes) {
  const std::shared_ptr<const Backend> backend = make_xpu_backend();
  // The narrower the type, the more the scalars and partial sums weigh.
  const verify::Selection selection{{&operators().named(GetParam())}, {DType::bf16}};
  const verify::Case timed =
      bench::select_timed_cases(operators(), selection, Fidelity::emulated).front();
  ASSERT_EQ(timed.shape.elements(), 4096 * 1024);
  const verify::CaseInputs inputs = make_case_inputs(timed, 0);
  verify::StagedCall call(inputs, backend, 1);
  const std::int64_t moved = backend->costs([&call] { call.run(); }).dma_bytes;
  EXPECT_GE(moved, inputs.cost().traffic_bytes);
  EXPECT_LE(moved, inputs.cost().traffic_bytes * 5 / 4);
}

INSTANTIATE_TEST_SUITE_P(Xpu, XpuDma, ::testing::ValuesIn(operator_names()),
                         [](const auto& test) { return test.param; });

TEST(Xpu, ReportsF64AsUnsupported) {
  const Outcome outcome = kernelgate_with({"verify", "--backend", "xpu", "--case",
                                           "scale/f64/3/normal", "--case", "scale/f32/3/normal"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("Accuracy: 1 pass, 1 unsupported"));
}

TEST(Xpu, BenchMarksItEmulatedAndCountsItsCosts) {
  const ScratchFolder folder;
  const Outcome outcome =
      kernelgate_with({"bench", "--backend", "xpu", "--op", "clip_by_norm", "--dtype", "f32",
                       "--shape", "64x64", "--xpu", "l3_bytes=0", "--json", folder.path("r.json")});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("emulated time"), Not(HasSubstr("roofline"))));
  const auto json = nlohmann::json::parse(contents_of(folder.path("r.json")));
  const auto& timing = json["timing"][0];
  EXPECT_EQ(timing["emulated"], true);
  EXPECT_TRUE(timing["roofline_fraction"].is_null() && timing["peers"].empty());
  EXPECT_EQ(timing["costs"]["launches"], 3);
  EXPECT_EQ(timing["costs"]["peak_l3_bytes"], 0);
  EXPECT_GT(timing["costs"]["peak_global_scratch_bytes"], 0);
  EXPECT_THAT(json["accuracy"][0]["replay"].get<std::string>(), HasSubstr("l3_bytes=0"));
}

TEST(Xpu, ABadOptionIsNamed) {
  for (const auto& [option, message] :
       std::map<std::string, std::string>{{"cores=0", "cores must be from 1 to 1024, not 0"},
                                          {"cores", "takes NAME=VALUE"},
                                          {"cores=many", "takes a whole number"},
                                          {"lanes=8", "local_bytes"}}) {
    const Outcome outcome = kernelgate_with({"list", "--xpu", option});
    EXPECT_EQ(outcome.status, 2) << option;
    EXPECT_THAT(outcome.errors, HasSubstr(message));
  }
}

}  // namespace
}  // namespace kernelgate::testing
