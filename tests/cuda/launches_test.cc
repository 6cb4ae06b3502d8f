// What the CUDA launch code asks of a GPU, as the simulator records it.
#include <gmock/gmock.h>

#include "kernels/cuda/sim/simulated_gpu.h"
#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "verify/execute/staged_call.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::testing {
namespace {

using cuda_sim::Activity;
using cuda_sim::SimulatedGpu;
using verify::Profile;

struct Demand {
  std::int64_t launches = 0;
  std::int64_t allocations = 0;
  std::int64_t waits = 0;
};

/// What the second of two calls asks for.
Demand warm_demand(const verify::CaseInputs& inputs) {
  const auto gpu = std::make_shared<SimulatedGpu>();
  verify::StagedCall call(inputs, gpu, 1);
  call.run();
  Activity before = gpu->activity();
  call.run();
  const Activity after = gpu->activity();
  Demand demand{0, after.allocations - before.allocations, after.waits - before.waits};
  for (const auto& [variant, count] : after.launches) {
    demand.launches += count - before.launches[variant];
  }
  return demand;
}

TEST(CudaLaunches, TheSmokeProfileReachesEveryKernelVariant) {
  const auto gpu = std::make_shared<SimulatedGpu>();
  expect_smoke_to_pass(gpu);
  const Activity activity = gpu->activity();
  EXPECT_GT(cuda_sim::all_variants().size(), 100);
  for (const cuda_sim::Variant& variant : cuda_sim::all_variants()) {
    EXPECT_TRUE(activity.launches.contains(&variant)) << variant.name;
  }
}

TEST(CudaLaunches, FitAGpuWithManyMultiprocessorsAndLittleSharedMemory) {
  expect_smoke_to_pass(std::make_shared<SimulatedGpu>(
      1, GpuLimits{.multiprocessors = 132, .shared_bytes = 64 << 10}));
}

TEST(CudaLaunches, TheOrderOfThreadsAndBlocksChangesNoBit) {
  for (const verify::Operator* op : library_operators()) {
    for (const Shape& shape : {Shape{67, 264}, Shape{3, 16392}}) {
      const verify::Case description = case_near(*op, DType::f32, shape);
      const verify::CaseInputs inputs = make_case_inputs(description, 0);
      EXPECT_TRUE(bytes_of(outputs_on(make_cuda_sim_backend(1), inputs)) ==
                  bytes_of(outputs_on(make_cuda_sim_backend(2), inputs)))
          << description.id();
    }
  }
}

TEST(CudaLaunches, AWarmCallAllocatesNothingAndWaitsOnlyWhereTheContractSays) {
  int waiting = 0;
  for (const verify::Case& description : sweep_on(SimulatedGpu(), Profile::smoke)) {
    if (description.dtype != DType::f16) continue;
    const auto has = [&description](const char* option) {
      return description.options.contains(option);
    };
    const bool may_wait = has("skip_update") && !has("skip_update_on_host") &&
                          (has("beta1_pow_on_host") || has("beta2_pow_on_host"));
    const Demand demand = warm_demand(make_case_inputs(description, 0));
    EXPECT_EQ(demand.allocations, 0) << description.id();
    EXPECT_EQ(demand.waits, may_wait ? 1 : 0) << description.id();
    waiting += may_wait ? 1 : 0;
  }
  EXPECT_GT(waiting, 0);
}

TEST(CudaLaunches, AListTakesOneForEveryThousandTensors) {
  const std::string id = "check_finite_and_unscale/f32/5/normal/";
  EXPECT_EQ(warm_demand(inputs_of(id + "many_tensors")).launches, 1);
  EXPECT_EQ(warm_demand(inputs_of(id + "long_list")).launches, 2);
}

TEST(CudaLaunches, AreNeverTimedOnTheSimulator) {
  const Outcome outcome = kernelgate_with({"bench", "--backend", "cuda-sim"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.errors, ::testing::HasSubstr("is simulated, and is never timed"));
}

}  // namespace
}  // namespace kernelgate::testing
