#include "reference/reference.h"

#include <deque>

#include "text/text.h"

namespace kernelgate::reference {
namespace {

class TensorWriter final : public Expected {
 public:
  explicit TensorWriter(const Tensor* tensor) : tensor_(tensor) {}

  void add(double value, const Allowance<double>& /*allowance*/) override { append(value); }
  void add(Extended value, const Allowance<Extended>& /*allowance*/) override { append(value); }

 private:
  template <class Number>
  void append(Number value) {
    if (tensor_ != nullptr) write(*tensor_, next_++, value);
  }

  const Tensor* tensor_;
  std::int64_t next_ = 0;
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

const OutputLimit& Reference::limit(std::string_view output) const {
  return find_named(limits, "output", output, &OutputLimit::name);
}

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
