#include <gmock/gmock.h>

#include <atomic>

#include "kernelgate/ops/layer_norm.h"
#include "kernels/cpu/parallel.h"
#include "tests/support/tensors.h"
#include "verify/execute/runner.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::testing {
namespace {

using reports::Verdict;

class EachOperatorsKernels : public ::testing::TestWithParam<std::string> {
 protected:
  static const verify::Operator& op() { return operators().named(GetParam()); }
};

void expect_same_bits_however_run(const verify::Case& description) {
  verify::CaseInputs inputs = make_case_inputs(description, 1);
  for (const std::string& target : simd_targets()) {
    const auto backend = make_cpu_backend(target);
    inputs.placement = {};
    const std::string alone = bytes_of(outputs_on(backend, inputs, 1));
    EXPECT_TRUE(bytes_of(outputs_on(backend, inputs, 2)) == alone)
        << description.id() << " " << target;
    EXPECT_TRUE(bytes_of(outputs_on(backend, inputs, 7)) == alone)
        << description.id() << " " << target;
    for (const bool in_place : {false, true}) {
      inputs.placement = {.in_place = in_place, .misaligned = true, .streamed = true};
      EXPECT_TRUE(bytes_of(outputs_on(backend, inputs, 7)) == alone)
          << description.id() << " " << target;
    }
  }
}

TEST_P(EachOperatorsKernels, GiveTheSameBitsOnAnyThreadCountAndInAnyPlacement) {
  for (const DType dtype : op().schema->dtypes) {
    // Enough elements and bands of rows to keep seven threads busy.
    expect_same_bits_however_run(case_near(op(), dtype, {521, 263}));
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, EachOperatorsKernels, ::testing::ValuesIn(operator_names()),
                         [](const auto& test) { return test.param; });

TEST(LongRows, AreRightAcrossStripesGroupsAndBatches) {
  std::vector<verify::BackendUnderTest> targets;
  for (const std::string& target : simd_targets()) {
    targets.push_back({make_cpu_backend(target), verify::Level::strict});
  }
  for (const verify::Operator* op : library_operators()) {
    // Three stripes, five groups and two batches, and the last of each is short.
    verify::Case description = case_near(*op, DType::bf16, {35, 4133});
    if (!op->dimensions->sizes_of(make_case_inputs(description, 1).call()).contains("rows"))
      continue;
    expect_same_bits_however_run(description);
    for (const verify::Pattern& data : verify::patterns_for(description.dtype)) {
      if (data.name != "normal" && data.name != "offset" && data.name != "nan_last") continue;
      description.data = &data;
      for (const reports::Judgement& judged :
           run_and_judge(make_case_inputs(description, 1), targets, {2})) {
        EXPECT_EQ(judged.verdict, Verdict::pass) << description.id() << " " << judged.message;
      }
    }
  }
}

TEST(Threads, TakeEachTaskOnceWhateverTheirNumber) {
  for (const int threads : {1, 2, 7, 131}) {
    const Context context(registry().backend("cpu"), {.threads = threads});
    for (const std::int64_t tasks : {1, 5, 130, 4099}) {
      std::vector<std::atomic<int>> taken(tasks);
      cpu::parallel_tasks(context, tasks, 1 << 30, [&](cpu::Interval own, int thread) {
        EXPECT_LT(thread, threads);
        for (std::int64_t task = own.begin; task < own.end; ++task) {
          ++taken[task];
        }
      });
      EXPECT_EQ(std::count(taken.begin(), taken.end(), 1), tasks) << threads << " threads";
    }
  }
}

TEST(Lamb, FollowsItsFormulaForPowersThatNoTrainingReaches) {
  const std::vector<verify::BackendUnderTest> cpu{verify::under_test(registry().backend("cpu"))};
  for (const std::string power :
       {"beta2_pow=2", "beta2_pow=inf", "beta1_pow=-inf", "beta1_pow=1"}) {
    const verify::CaseInputs inputs = inputs_of("lamb/f32/5/zeros/first_step/" + power);
    EXPECT_EQ(run_and_judge(inputs, cpu, {1}).front().verdict, Verdict::pass) << power;
  }
}

TEST(LayerNormGrad, LeavingOutputsOutDoesNotChangeTheOthers) {
  for (const std::string op : {"layer_norm_grad", "fused_dropout_add_layer_norm_grad"}) {
    for (const char* rest_of_id : {"/f32/131x263/normal", "/f32/3x4133/normal"}) {
      verify::CaseInputs inputs = inputs_of(op + rest_of_id);
      const verify::Tensors all = outputs_on(registry().backend("cpu"), inputs);
      for (const auto& left_out :
           std::vector<decltype(inputs.left_out)>{{"dx"},
                                                  {"dscale"},
                                                  {"dbias"},
                                                  {"dscale", "dbias"},
                                                  {"dresidual", "dx", "dx_bias"}}) {
        inputs.left_out = left_out;
        verify::Tensors rest = all;
        std::erase_if(rest, [&](const auto& entry) { return left_out.contains(entry.first); });
        EXPECT_TRUE(bytes_of(outputs_on(registry().backend("cpu"), inputs)) == bytes_of(rest));
      }
    }
  }
}

TEST(LayerNormGrad, ARowOfInfiniteVarianceHasNoGradient) {
  const Tensor x = tensor_of(DType::f32, {1e20, -1e20}, {1, 2});
  const Tensor dy = tensor_of(DType::f32, {1, 3}, {1, 2});
  Tensor y;
  Tensor mean;
  Tensor variance;
  Tensor dx;
  Tensor dscale;
  layer_norm({x}, {y, mean, variance});
  layer_norm_grad({.x = x, .mean = mean, .variance = variance, .dy = dy}, {&dx, &dscale});
  EXPECT_THAT(values_of(y), ::testing::ElementsAre(1, -1));
  EXPECT_TRUE(std::isinf(values_of(variance)[0]));
  EXPECT_THAT(values_of(dx), ::testing::ElementsAre(0, 0));
  EXPECT_THAT(values_of(dscale), ::testing::ElementsAre(0, 0));
}

}  // namespace
}  // namespace kernelgate::testing
