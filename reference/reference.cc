#include "reference/reference.h"

#include <deque>

namespace kernelgate::reference {
namespace {

class TensorWriter final : public Expected {
 public:
  explicit TensorWriter(const Tensor* tensor) : tensor_(tensor) {}

  void add(std::int64_t index, const Expectation<double>& expectation) override {
    if (tensor_ != nullptr) write(*tensor_, index, expectation.value);
  }
  void add(std::int64_t index, const Expectation<Extended>& expectation) override {
    if (tensor_ != nullptr) write(*tensor_, index, expectation.value);
  }

 private:
  const Tensor* tensor_;
};

class CallWriter final : public Expectations {
 public:
  explicit CallWriter(const Call& call) : call_(call) {}

  Expected& output(std::string_view name, std::size_t member) override {
    return writers_.emplace_back(call_.has_output(name) ? &call_.outputs(name)[member] : nullptr);
  }
  bool needs_standard() const override { return false; }

 private:
  const Call& call_;
  std::deque<TensorWriter> writers_;
};

}  // namespace

void write_outputs(const Call& call, const Formula& formula) {
  // A formula may look at a given output early, to choose a rule that does not matter here.
  for (const OutputSpec& spec : call.schema().outputs) {
    for (const Tensor& tensor : call.outputs(spec.name)) {
      std::fill_n(tensor.data<char>(), tensor.bytes(), 0);
    }
  }
  CallWriter writer(call);
  formula(call, writer);
}

}  // namespace kernelgate::reference
