#include "reference/reference.h"

#include <deque>

namespace kernelgate::reference {
namespace {

class TensorWriter final : public Expected {
 public:
  TensorWriter(const Tensor* tensor, double& chance) : tensor_(tensor), chance_(chance) {}

  void add(std::int64_t index, const Expectation<double>& expectation) override {
    if (tensor_ != nullptr) write(*tensor_, index, expectation.value);
  }
  void add(std::int64_t index, const Expectation<Extended>& expectation) override {
    if (tensor_ != nullptr) write(*tensor_, index, expectation.value);
  }
  void drawn_with_chance(double chance) override { chance_ = chance; }

 private:
  const Tensor* tensor_;
  double& chance_;
};

class CallWriter final : public Expectations {
 public:
  explicit CallWriter(const Call& call) : call_(call) {}

  Expected& output(std::string_view name, std::size_t member) override {
    return writers_.emplace_back(call_.has_output(name) ? &call_.outputs(name)[member] : nullptr,
                                 chance);
  }
  bool needs_standard() const override { return false; }

  double chance = 0;

 private:
  const Call& call_;
  std::deque<TensorWriter> writers_;
};

}  // namespace

double write_outputs(const Call& call, const Formula& formula, const Call& into) {
  CallWriter writer(into);
  formula(call, writer);
  return writer.chance;
}

void write_outputs(const Call& call, const Formula& formula) {
  // A formula may look at a given output early, to choose a rule that does not matter here.
  for (const OutputSpec& spec : call.schema().outputs) {
    for (const Tensor& tensor : call.outputs(spec.name)) {
      std::fill_n(tensor.data<char>(), tensor.bytes(), 0);
    }
  }
  write_outputs(call, formula, call);
}

}  // namespace kernelgate::reference
