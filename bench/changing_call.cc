#include "bench/changing_call.h"

#include <algorithm>
#include <utility>

#include "reference/numbers/formats.h"

namespace kernelgate::bench {
namespace {

Tensor elements_at(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  return {tensor.data<std::byte>() + first * size_of(tensor.dtype()),
          {tensor.dtype(), {count}},
          tensor.device()};
}

/// Halving keeps a value inside almost any range that an input must lie in.
void write_halves(const Tensor& from, const Tensor& to) {
  for (std::int64_t index = 0; index < from.elements(); ++index) {
    reference::write(to, index, reference::read<double>(from, index) / 2);
  }
}

}  // namespace

ChangingCall::ChangingCall(verify::CaseInputs inputs, verify::StagedCall& call,
                           const Backend& backend)
    : inputs_(std::move(inputs)),
      call_(call),
      backend_(backend),
      main_input_(inputs_.schema().inputs.front().name) {
  // From here on the case has its own copy to change.
  std::vector<Tensor>& changing = inputs_.tensors[main_input_];
  const std::vector<Tensor> given = changing;
  for (Tensor& tensor : changing) {
    const Tensor original = std::exchange(tensor, Tensor(tensor.dtype(), tensor.shape()));
    write_halves(original, tensor);
  }
  call_.refill(inputs_);
  call_.run();
  call_.outputs();
  for (std::size_t member = 0; member < changing.size(); ++member) {
    backend_.copy(given[member], changing[member]);
  }
  call_.refill(inputs_);
}

void ChangingCall::change() {
  for (const Tensor& output : call_.fresh_outputs()) {
    if (output.elements() > 0)
      verify::poison(backend_, elements_at(output, below(output.elements()), 1));
  }
  const std::vector<Tensor>& list = inputs_.tensors.at(main_input_);
  if (list.empty()) return;
  const std::int64_t member = below(std::ssize(list));
  const Tensor& input = list[member];
  const std::int64_t width = input.shape().rank() == 0 ? 1 : input.shape().extents().back();
  if (width < 2 || input.elements() == 0) return;
  // Two neighbours in a row change places, which leaves the row's mean and variance true.
  const std::int64_t first = below(input.elements() / width) * width + below(width - 1);
  const Tensor two = elements_at(input, first, 2);
  std::rotate(two.data<std::byte>(), two.data<std::byte>() + two.bytes() / 2,
              two.data<std::byte>() + two.bytes());
  backend_.copy(two, elements_at(call_.inputs().at(main_input_)[member], first, 2));
}

Timer ChangingCall::before(Timer timer) {
  return [this, timer = std::move(timer)] {
    change();
    return timer();
  };
}

void ChangingCall::check(const verify::BackendUnderTest& tested, const verify::RunOptions& options,
                         reports::Judgement& judgement) {
  change();
  if (inputs_.placement.in_place) call_.refill(inputs_);
  Context context(tested.backend, call_.options());
  call_.run(context);
  verify::KernelRun last{.tested = tested, .outputs = call_.outputs()};
  drop_unchecked(last, options);
  judge_values(inputs_, {&last, 1});
  if (!is_failure(last.judgement.verdict)) return;
  judgement = std::move(last.judgement);
  judgement.message =
      "after the timing, in which the contents of its buffers changed: it may skip work on buffers "
      "that it has seen";
}

}  // namespace kernelgate::bench
