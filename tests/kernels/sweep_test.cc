#include <gmock/gmock.h>

#include <atomic>

#include "kernelgate/ops/layer_norm.h"
#include "kernelgate/xpu.h"
#include "kernels/cpu/parallel.h"
#include "tests/support/tensors.h"
#include "verify/cases/input_maker.h"
#include "verify/execute/runner.h"

namespace kernelgate::testing {
namespace {

using reports::Verdict;

class EachOperatorsKernels : public ::testing::TestWithParam<std::string> {
 protected:
  static const verify::Operator& op() { return operators().named(GetParam()); }
};

/// Only these leave anything unjudged at `strict` in this sweep, and only on extreme data.
bool may_advise(const verify::Case& one) {
  const std::string_view name = one.op->name();
  return name.ends_with("layer_norm_grad") ||
         (one.data->extreme &&
          (name.starts_with("rms_norm") || name == "softmax_grad" || name == "swiglu_grad"));
}

/// These share each case's reference. The program's own tests sweep the usual devices.
std::map<std::string, verify::Contender> contenders_for(const Schema& schema, DType dtype) {
  std::map<std::string, verify::Contender> all{
      {"eigen", {registry().backend("eigen"), verify::Level::standard}}};
  for (const std::string& target : simd_targets()) {
    all[target] = {make_cpu_backend(target), verify::Level::strict};
  }
#ifndef __SANITIZE_ADDRESS__
  all["xpu without L3"] = {make_xpu_backend({.l3_bytes = 0}), verify::Level::strict};
  all["xpu 4x16"] = {make_xpu_backend({.clusters = 4, .cores = 16}), verify::Level::strict};
#endif
  std::erase_if(all, [&](const auto& one) { return !one.second.backend->supports(schema, dtype); });
  return all;
}

TEST_P(EachOperatorsKernels, PassTheQuickSweepOnEveryTargetAndOnOtherDevices) {
  std::size_t cases = 0;
  std::size_t passed_over = 0;
  for (const DType dtype : op().schema->dtypes) {
    std::vector<std::string> names;
    std::vector<verify::Contender> contenders;
    for (const auto& [name, contender] : contenders_for(*op().schema, dtype)) {
      names.push_back(name);
      contenders.push_back(contender);
    }
    for (const verify::Case& one : sweep(op(), dtype, {verify::Profile::quick})) {
#ifdef __SANITIZE_ADDRESS__
      // These would take minutes, and the build without sanitizers runs them.
      if (cost_of(one).operations > 500'000) continue;
#endif
      const auto judgements = run_and_judge(make_problem(one, 1), contenders, {2});
      ++cases;
      passed_over += judgements.front().is_passed_over() ? 1 : 0;
      for (std::size_t index = 0; index < names.size(); ++index) {
        const Verdict verdict = judgements[index].verdict;
        ASSERT_TRUE(verdict == Verdict::pass || judgements[index].is_passed_over() ||
                    (verdict == Verdict::advisory && (names[index] == "eigen" || may_advise(one))))
            << name_of(verdict) << ": " << one.id() << " on " << names[index];
      }
    }
  }
  // A derived limit says nothing where the result cancels, as softmax_grad's does for a constant
  // dy.
  EXPECT_LE(passed_over, op().reference.is_graph ? cases / 25 : 0);
}

void expect_same_bits_however_run(const verify::Case& one) {
  verify::Problem problem = make_problem(one, 1);
  for (const std::string& target : simd_targets()) {
    const auto backend = make_cpu_backend(target);
    problem.placement = {};
    const std::string alone = bytes_of(outputs_on(backend, problem, 1));
    EXPECT_TRUE(bytes_of(outputs_on(backend, problem, 2)) == alone) << one.id() << " " << target;
    EXPECT_TRUE(bytes_of(outputs_on(backend, problem, 7)) == alone) << one.id() << " " << target;
    for (const bool in_place : {false, true}) {
      problem.placement = {.in_place = in_place, .misaligned = true, .streamed = true};
      EXPECT_TRUE(bytes_of(outputs_on(backend, problem, 7)) == alone) << one.id() << " " << target;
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
  std::vector<verify::Contender> targets;
  for (const std::string& target : simd_targets()) {
    targets.push_back({make_cpu_backend(target), verify::Level::strict});
  }
  for (const verify::Operator* op : library_operators()) {
    // Three stripes, five groups and two batches, and the last of each is short.
    verify::Case one = case_near(*op, DType::bf16, {35, 4133});
    if (!op->dimensions->sizes_of(make_problem(one, 1).call()).contains("rows")) continue;
    expect_same_bits_however_run(one);
    for (const verify::Pattern& data : verify::patterns_for(one.dtype)) {
      if (data.name != "normal" && data.name != "offset" && data.name != "nan_last") continue;
      one.data = &data;
      for (const reports::Judgement& judged : run_and_judge(make_problem(one, 1), targets, {2})) {
        EXPECT_EQ(judged.verdict, Verdict::pass) << one.id() << " " << judged.message;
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
  const std::vector<verify::Contender> cpu{verify::contender(registry().backend("cpu"))};
  for (const std::string power :
       {"beta2_pow=2", "beta2_pow=inf", "beta1_pow=-inf", "beta1_pow=1"}) {
    const verify::Problem problem = problem_of("lamb/f32/5/zeros/first_step/" + power);
    EXPECT_EQ(run_and_judge(problem, cpu, {1}).front().verdict, Verdict::pass) << power;
  }
}

TEST(LayerNormGrad, LeavingOutputsOutDoesNotChangeTheOthers) {
  for (const std::string op : {"layer_norm_grad", "fused_dropout_add_layer_norm_grad"}) {
    for (const char* rest_of_id : {"/f32/131x263/normal", "/f32/3x4133/normal"}) {
      verify::Problem problem = problem_of(op + rest_of_id);
      const verify::Tensors all = outputs_on(registry().backend("cpu"), problem);
      for (const auto& left_out :
           std::vector<decltype(problem.left_out)>{{"dx"},
                                                   {"dscale"},
                                                   {"dbias"},
                                                   {"dscale", "dbias"},
                                                   {"dresidual", "dx", "dx_bias"}}) {
        problem.left_out = left_out;
        verify::Tensors rest = all;
        std::erase_if(rest, [&](const auto& entry) { return left_out.contains(entry.first); });
        EXPECT_TRUE(bytes_of(outputs_on(registry().backend("cpu"), problem)) == bytes_of(rest));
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
