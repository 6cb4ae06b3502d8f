#include "verify/selftest/usual_test.h"

#include <numeric>

#include "verify/execute/staged_call.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {
namespace {

bool are_close(const Tensor& got, const Tensor& right) {
  const DType dtype = got.dtype();
  // PyTorch's defaults, in the order of kFloatTypes. It has no tolerance for fp8.
  constexpr std::array<double, 4> kRelative{1.3e-6, 1e-7, 1e-3, 1.6e-2};
  const bool has_tolerance = is_float(dtype) && size_of(dtype) > 1;
  const double absolute = !has_tolerance ? 0 : dtype == DType::f64 ? 1e-7 : 1e-5;
  const double relative = has_tolerance ? kRelative.at(static_cast<std::size_t>(dtype)) : 0;
  for (std::int64_t index = 0; index < got.elements(); ++index) {
    const Extended a = reference::read(got, index);
    const Extended b = reference::read(right, index);
    if (a != b && !(std::abs(a - b) <= absolute + relative * std::abs(b))) return false;
  }
  return true;
}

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

reports::Judgement usual_test(const CaseInputs& inputs, const BackendUnderTest& tested,
                              const RunOptions& options) {
  options.watch(tested.backend.get());
  StagedCall staged(inputs, tested.backend, options.threads);
  staged.run();
  options.watch(nullptr);

  // It compares every output with the reference's own, except a random one, which it cannot know.
  const Tensors outputs = staged.outputs();
  const reference::Reference& reference = inputs.op->reference;
  Tensors given = inputs.reference_outputs();
  for (const std::string& name : reference.random) {
    if (given.contains(name)) given[name] = outputs.at(name);
  }
  Tensors right = inputs.make_outputs();
  const Call call = inputs.call(given);
  const double chance = write_outputs(call, reference.fast(call.dtype()), inputs.call(right));
  const bool passes = std::ranges::all_of(outputs, [&](const auto& output) {
    const auto& [name, list] = output;
    if (std::ranges::count(reference.random, name) == 0)
      return std::ranges::equal(list, right.at(name), are_close);
    const std::span mask = list.front().template values<const std::uint8_t>();
    return std::abs(std::accumulate(mask.begin(), mask.end(), 0.0) / mask.size() - chance) <= 0.05;
  });
  return {.verdict = passes ? reports::Verdict::pass : reports::Verdict::fail};
}

}  // namespace kernelgate::verify
