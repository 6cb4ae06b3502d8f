#include "verify/selftest/usual_test.h"

#include <deque>

#include "verify/execute/staged_call.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {
namespace {

bool is_close(Extended got, Extended expected, DType dtype) {
  if (!is_float(dtype)) return got == expected;
  // PyTorch's defaults, in the order of kFloatTypes.
  constexpr std::array<double, 4> kRelative{1.3e-6, 1e-7, 1e-3, 1.6e-2};
  const double absolute = dtype == DType::f64 ? 1e-7 : 1e-5;
  const Extended rounded = reference::format_of(dtype).round(expected);
  if (got == rounded) return true;
  // It has no tolerance for fp8.
  return size_of(dtype) > 1 &&
         std::abs(got - rounded) <=
             absolute + kRelative.at(static_cast<std::size_t>(dtype)) * std::abs(rounded);
}

class CloseOutput final : public reference::Expected {
 public:
  CloseOutput(Tensor tensor, bool& all_close) : tensor_(std::move(tensor)), all_close_(all_close) {}

  void add(std::int64_t index, const Expectation<double>& expected) override {
    compare(index, expected.value);
  }
  void add(std::int64_t index, const Expectation<Extended>& expected) override {
    compare(index, expected.value);
  }

  void drawn_with_chance(double chance) override {
    is_drawn_ = true;
    double kept = 0;
    for (std::int64_t index = 0; index < tensor_.elements(); ++index) {
      kept += reference::read<double>(tensor_, index);
    }
    all_close_ = all_close_ && std::abs(kept / tensor_.elements() - chance) <= 0.05;
  }

 private:
  void compare(std::int64_t index, Extended expected) {
    if (is_drawn_) return;
    all_close_ = all_close_ && is_close(reference::read(tensor_, index), expected, tensor_.dtype());
  }

  Tensor tensor_;
  bool& all_close_;
  bool is_drawn_ = false;
};

class CloseOutputs final : public reference::Expectations {
 public:
  explicit CloseOutputs(const Call& call) : call_(call) {}

  reference::Expected& output(std::string_view name, std::size_t member) override {
    return outputs_.emplace_back(call_.outputs(name)[member], all_close);
  }
  bool needs_standard() const override { return false; }

  bool all_close = true;

 private:
  const Call& call_;
  std::deque<CloseOutput> outputs_;
};

}  // namespace

std::vector<Case> usual_cases(const Operator& op) {
  std::vector<Case> cases;
  for (const DType dtype : kFloatTypes) {
    if (std::ranges::count(op.schema->dtypes, dtype) == 0) continue;
    for (const Shape& shape : {Shape{16, 64}, Shape{32, 256}, Shape{64, 1024}}) {
      cases.push_back(ordinary_case(op, dtype, op.dimensions->nearest(shape)));
    }
  }
  return cases;
}

reports::Judgement usual_test(const CaseInputs& case_inputs, const BackendUnderTest& tested,
                              const RunOptions& options) {
  options.watch(tested.backend.get());
  StagedCall staged(case_inputs, tested.backend, options.threads);
  staged.run();
  options.watch(nullptr);

  // It compares every output with the reference's own, except a random one, which it cannot know.
  Tensors outputs = staged.outputs();
  const reference::Reference& reference = case_inputs.op->reference;
  Tensors given = case_inputs.make_outputs();
  write_outputs(case_inputs.call(given), reference.fast(case_inputs.call().dtype()));
  for (const std::string& name : reference.random) {
    if (given.contains(name)) given[name] = outputs.at(name);
  }

  const Call call = case_inputs.call(outputs);
  CloseOutputs close(call);
  reference.fast(call.dtype())(case_inputs.call(given), close);
  return {.verdict = close.all_close ? reports::Verdict::pass : reports::Verdict::fail};
}

}  // namespace kernelgate::verify
