// The quick sweep, with one run of each case's reference for all that must pass it.
#include <gmock/gmock.h>

#include "engine/selftest.h"
#include "kernelgate/xpu.h"
#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "text/hash.h"
#include "verify/execute/runner.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/selection.h"

namespace kernelgate::testing {
namespace {

using reports::LevelReached;
using reports::Verdict;
using verify::Level;

#ifdef __SANITIZE_ADDRESS__
// The devices, the selftest and the large cases would take an hour, and the other build runs them.
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#endif

struct Entrant {
  std::string name;
  verify::BackendUnderTest tested;
  /// Another device of a kind has the same code for its cases of many calls.
  bool takes_multi_call_tests = true;
  /// For a kernel of the selftest.
  std::optional<engine::SelftestResult> selftest = {};
};

std::vector<Entrant> entrants_for(const verify::Operator& op) {
  std::vector<Entrant> all{{"eigen", {registry().backend("eigen"), Level::standard}, false}};
  for (const std::string& target : simd_targets()) {
    all.push_back({target, {make_cpu_backend(target), Level::strict}, all.size() == 1});
  }
  if (kIsSanitized) return all;
  all.push_back({"xpu", {registry().backend("xpu"), Level::strict}});
  all.push_back({"xpu without L3", {make_xpu_backend({.l3_bytes = 0}), Level::strict}, false});
  all.push_back(
      {"xpu 4x16", {make_xpu_backend({.clusters = 4, .cores = 16}), Level::strict}, false});
  if (const auto& simulator = registry().backend("cuda-sim");
      simulator->unavailable_reason().empty())
    all.push_back({"cuda-sim", {simulator, Level::strict}});
  for (const verify::SelftestKernel& kernel : selftest_kernels(operators())) {
    if (kernel.schema != op.schema.get() || kernel.reaches == LevelReached::none) continue;
    all.push_back({kernel.description, {kernel.backend, Level::standard}, true, {{kernel}}});
  }
  return all;
}

std::vector<reports::Judgement> judgements_of(const verify::Case& description,
                                              std::span<Entrant* const> entrants) {
  const verify::RunOptions options{.threads = 2};
  std::vector<verify::BackendUnderTest> tested_backends(entrants.size());
  std::ranges::transform(entrants, tested_backends.begin(), &Entrant::tested);
  std::vector<reports::Judgement> judgements;
  if (const verify::MultiCallTest* test = multi_call_test_of(description)) {
    for (const verify::BackendUnderTest& tested : tested_backends) {
      verify::MultiCallRun calls(tested, options);
      test->run(description, 0, calls);
      judgements.push_back(calls.judgement());
    }
    return judgements;
  }
  const verify::CaseInputs inputs = make_case_inputs(description, 0);
  // The sanitizers watch the references in a quarter of the cases that they run.
  if (!kIsSanitized || stable_hash(description.id()) % 16 == 0)
    return run_and_judge(inputs, tested_backends, options);
  for (const verify::BackendUnderTest& tested : tested_backends) {
    judgements.push_back(run_kernel(inputs, tested, verify::Guard::end, options).judgement);
  }
  return judgements;
}

/// Only these leave anything unjudged at `strict` in this sweep, and only on extreme data.
bool may_advise(const verify::Case& description) {
  const std::string_view name = description.op->name();
  return name.ends_with("layer_norm_grad") ||
         (description.data->kind == verify::Pattern::Kind::extreme &&
          (name.starts_with("rms_norm") || name == "softmax_grad" || name == "swiglu_grad"));
}

void expect_right(const verify::Case& description, Entrant& entrant,
                  const reports::Judgement& judgement) {
  const Verdict verdict = judgement.verdict;
  const bool may_be_advised = entrant.tested.level == Level::standard || may_advise(description);
  EXPECT_TRUE(verdict == Verdict::pass || judgement.is_skipped() ||
              (verdict == Verdict::advisory && may_be_advised))
      << name_of(verdict) << ": " << description.id() << " on " << entrant.name;
  if (entrant.selftest && judgement.reaches)
    entrant.selftest->reaches = std::min(entrant.selftest->reaches, *judgement.reaches);
}

class QuickSweep : public ::testing::TestWithParam<std::string> {};

TEST_P(QuickSweep, PassesOnEveryBackendAndOnTheSoundVariants) {
  const verify::Operator& op = operators().named(GetParam());
  std::vector<Entrant> entrants = entrants_for(op);
  std::size_t cases = 0;
  std::size_t passed_over = 0;
  for (const verify::CaseGroup& group : select_cases(operators(), {.operators = {&op}})) {
    for (const verify::Case& description : group.cases) {
      const bool is_multi_call = multi_call_test_of(description) != nullptr;
      const bool is_slow = is_multi_call || cost_of(description).operations > 500'000;
      if (kIsSanitized && (is_slow || stable_hash(description.id()) % 4 != 0)) continue;
      std::vector<Entrant*> entered;
      for (Entrant& entrant : entrants) {
        if (entrant.tested.backend->supports(*op.schema, description.dtype) &&
            (entrant.takes_multi_call_tests || !is_multi_call)) {
          entered.push_back(&entrant);
        }
      }
      const std::vector<reports::Judgement> judgements = judgements_of(description, entered);
      ++cases;
      passed_over += judgements.front().is_skipped() ? 1 : 0;
      for (std::size_t index = 0; index < entered.size(); ++index) {
        expect_right(description, *entered[index], judgements[index]);
      }
      if (HasFailure()) return;
    }
  }
  // A derived limit says nothing where the result cancels, as softmax_grad's does for a constant
  // dy.
  EXPECT_LE(passed_over, op.reference.is_graph ? cases / 25 : 0);
  for (const Entrant& entrant : entrants) {
    EXPECT_TRUE(!entrant.selftest || entrant.selftest->is_as_it_should_be()) << entrant.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Slow, QuickSweep, ::testing::ValuesIn(operator_names()),
                         [](const auto& test) { return test.param; });

#ifndef __SANITIZE_ADDRESS__
// Some of these crash, so they run in workers. The rest of the selftest is above.
TEST(SlowSelftest, StandardCatchesEveryFaultThatItDoesNotAllow) {
  const auto results = engine::run_selftest({}, {.worker = program()}, [](const auto& kernel) {
    return kernel.reaches == LevelReached::none;
  });
  EXPECT_GT(results.size(), 150);
  for (const engine::SelftestResult& result : results) {
    EXPECT_TRUE(result.is_as_it_should_be())
        << result.kernel.schema->name << ": " << result.kernel.description;
  }
}
#endif

}  // namespace
}  // namespace kernelgate::testing
