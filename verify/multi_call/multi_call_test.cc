#include "verify/multi_call/multi_call_test.h"

#include "text/hash.h"
#include "verify/model/signature.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {

std::optional<MultiCallRun::CallResult> MultiCallRun::call(const CaseInputs& inputs,
                                                           std::string_view step) {
  KernelRun run = run_kernel(inputs, all_.tested, Guard::start, options_);
  run.signed_errors.emplace();
  judge_values(inputs, {&run, 1});
  return record(std::move(run), step);
}

std::optional<MultiCallRun::CallResult> MultiCallRun::call_unjudged(const CaseInputs& inputs,
                                                                    std::string_view step) {
  return record(run_kernel(inputs, all_.tested, Guard::start, options_), step);
}

bool MultiCallRun::call_in_a_row(const CaseInputs& inputs, std::string_view step) {
  const bool is_first = !staged_;
  const bool fits = staged_ && staged_->fits(inputs);
  if (fits) staged_->refill(inputs);
  KernelRun run = is_first || fits ? run_kernel(inputs, all_.tested, staged_, options_)
                                   : run_kernel(inputs, all_.tested, Guard::start, options_);
  judge_values(inputs, {&run, 1});
  const reports::Verdict verdict = run.judgement.verdict;
  if (!is_first && verdict != reports::Verdict::pass && !is_failure(verdict)) return true;
  run.judgement.in_later_call = !is_first && is_failure(verdict);
  return record(std::move(run), step).has_value();
}

std::optional<MultiCallRun::CallResult> MultiCallRun::record(KernelRun run, std::string_view step) {
  if (is_failure(run.judgement.verdict)) {
    std::string& message = run.judgement.message;
    message = std::string(step).append(message.empty() ? "" : ": ").append(message);
  }
  merge(all_.judgement, std::move(run.judgement));
  if (!run.outputs || is_settled(all_.judgement)) return std::nullopt;
  return CallResult{std::move(*run.outputs), run.signed_errors.value_or(SignedErrors())};
}

bool is_worth_running(const MultiCallTest& test, const Operator& op, DType dtype) {
  // A graph does not tell the last rounding's error from the arithmetic's, which may lean one way
  // and in wider types drowns it.
  const bool is_drowned =
      &test == &rounding_bias_test() && op.reference.is_graph && size_of(dtype) != 2;
  return is_float(dtype) && !is_drowned;
}

void vary_factors(CaseInputs& inputs, std::uint64_t seed) {
  for (const std::string_view name : inputs.op->cases.factors) {
    const double share = 0.5 + static_cast<double>(stable_hash(name, seed) >> 40) * 0x1p-25;
    if (is_scalar_input(inputs.schema(), name)) {
      const Tensor& scalar = inputs.tensors.find(name)->second.front();
      reference::write(scalar, 0, reference::read(scalar, 0) * share);
    } else {
      const auto value = static_cast<float>(inputs.call().real(name) * share);
      inputs.attributes[std::string(name)] = static_cast<double>(value);
    }
  }
}

const MultiCallTest* multi_call_test_named(const Operator& op, std::string_view name) {
  for (const MultiCallTest* test : {&same_buffers_test(), &changing_shapes_test()}) {
    if (name == test->name) return test;
  }
  if (name == batch_invariance_test().name && op.signature && !op.signature->invariant.empty())
    return &batch_invariance_test();
  const auto found = std::ranges::find(op.cases.multi_call_tests, name, &MultiCallTest::name);
  return found == op.cases.multi_call_tests.end() ? nullptr : *found;
}

const MultiCallTest* multi_call_test_of(const Case& description) {
  for (const auto& [name, value] : description.options) {
    if (const MultiCallTest* test =
            value.empty() ? multi_call_test_named(*description.op, name) : nullptr)
      return test;
  }
  return nullptr;
}

}  // namespace kernelgate::verify
