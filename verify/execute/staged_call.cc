#include "verify/execute/staged_call.h"

#include "kernelgate/error.h"
#include "kernels/core/validator.h"
#include "reports/model/results.h"
#include "verify/execute/framework_backend.h"
#include "verify/model/definition.h"

namespace kernelgate::verify {
namespace {

ContextOptions options_for(const Placement& placement, int threads) {
  ContextOptions options{.threads = threads};
  if (placement.streamed) options.streaming_bytes = 0;
  return options;
}

std::set<std::string_view> replaced_inputs(const CaseInputs& case_inputs) {
  std::set<std::string_view> replaced;
  if (!case_inputs.placement.in_place) return replaced;
  const Call call = case_inputs.call();
  const std::vector<OutputSpec>& outputs = case_inputs.schema().outputs;
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const OutputSpec& spec = outputs[output];
    if (spec.replaces.empty() || case_inputs.left_out.contains(spec.name)) continue;
    if (Validator(call).output_type(output, 0)) replaced.insert(spec.replaces);
  }
  return replaced;
}

bool takes_misaligned(const Backend& backend) {
  return as_framework(backend) == nullptr || as_framework(backend)->takes_misaligned();
}

bool is_plain(const Operator& op, std::string_view input) {
  return op.signature && op.signature->inputs[op.schema->input_index(input)].is_plain;
}

/// The same call with each input's elements in reverse, which keeps them in their range.
CaseInputs with_other_values(CaseInputs case_inputs) {
  case_inputs.manner.overlapping_calls = false;
  case_inputs.placement.layouts.clear();
  for (auto& [name, list] : case_inputs.tensors) {
    for (Tensor& tensor : list) {
      // The order of integers may mean something, as that of offsets does.
      const bool is_data = is_float(tensor.dtype()) || (!is_float(case_inputs.call().dtype()) &&
                                                        !is_traced_per_case(*case_inputs.op));
      if (!is_data || is_plain(*case_inputs.op, name)) continue;
      const Tensor reversed(tensor.dtype(), tensor.shape());
      const std::int64_t size = size_of(tensor.dtype());
      for (std::int64_t at = 0; at < tensor.bytes(); at += size) {
        std::copy_n(tensor.data<std::byte>() + at, size,
                    reversed.data<std::byte>() + tensor.bytes() - size - at);
      }
      tensor = reversed;
    }
  }
  return case_inputs;
}

bool have_same_types(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, [](const auto& left, const auto& right) {
    return left.first == right.first &&
           std::ranges::equal(left.second, right.second, {}, &Tensor::type, &Tensor::type);
  });
}

}  // namespace

StagedCall::StagedCall(const CaseInputs& case_inputs, const std::shared_ptr<const Backend>& backend,
                       int threads, Guard guard)
    : context_(backend, options_for(case_inputs.placement, threads)),
      guard_(guard),
      misaligned_(case_inputs.placement.misaligned && takes_misaligned(*backend)),
      replaced_(replaced_inputs(case_inputs)),
      inputs_(upload_inputs(case_inputs)),
      all_outputs_(prepare_outputs(case_inputs)),
      outputs_(all_outputs_),
      call_(case_inputs.call(inputs_, outputs_)),
      manner_(case_inputs.manner) {
  if (case_inputs.manner.overlapping_calls)
    second_ = std::make_unique<StagedCall>(with_other_values(case_inputs), backend, threads, guard);
}

GuardedBuffer::Layout StagedCall::next_place(bool on_host, bool is_output) const {
  // Odd offsets, and a different one for each neighbour, so that no one peel aligns two tensors.
  const std::int64_t offset = misaligned_ ? 1 + 2 * (std::ssize(buffers_) % 8) : 0;
  return {guard_, on_host, offset, is_output};
}

Tensor StagedCall::allocate(std::string label, const TensorType& type, bool on_host,
                            bool is_output) {
  return buffers_
      .emplace_back(context_.backend(), std::move(label), type, next_place(on_host, is_output))
      .tensor();
}

Tensors StagedCall::upload_inputs(const CaseInputs& case_inputs) {
  const auto& layouts = case_inputs.placement.layouts;
  if (!layouts.empty() && as_framework(context_.backend()) == nullptr) {
    throw Skipped("only a Python function gets views");
  }
  if (case_inputs.manner != Manner() && as_framework(context_.backend()) == nullptr) {
    throw Skipped("only a Python function is called in that manner");
  }
  Tensors staged;
  for (const auto& [name, list] : case_inputs.tensors) {
    const InputSpec& spec = case_inputs.schema().inputs[case_inputs.schema().input_index(name)];
    const bool on_host = case_inputs.placement.on_host.contains(name);
    for (std::size_t member = 0; member < list.size(); ++member) {
      const std::string label = member_name(spec, member);
      staged[name].push_back(
          allocate(label, list[member].type(), on_host, replaced_.contains(name)));
      context_.backend().copy(list[member], staged[name].back());
      if (!layouts.contains(name) || replaced_.contains(name)) continue;
      views_[name].emplace_back(context_.backend(), label, list[member], layouts.at(name),
                                next_place(on_host, false));
    }
  }
  return staged;
}

Tensors StagedCall::prepare_outputs(const CaseInputs& case_inputs) {
  return case_inputs.make_outputs(
      [&](const OutputSpec& spec, std::size_t member, const TensorType& type) {
        if (replaced_.contains(spec.replaces)) return inputs_.find(spec.replaces)->second[member];
        const Tensor output = allocate(member_name(spec, member), type,
                                       case_inputs.placement.on_host.contains(spec.replaces), true);
        poison(context_.backend(), output);
        return fresh_outputs_.emplace_back(output);
      });
}

bool StagedCall::fits(const CaseInputs& case_inputs) const {
  return views_.empty() && have_same_types(case_inputs.tensors, inputs_) &&
         have_same_types(case_inputs.make_outputs(), all_outputs_);
}

void StagedCall::refill(const CaseInputs& case_inputs) {
  for (const auto& [name, list] : inputs_) {
    for (std::size_t member = 0; member < list.size(); ++member) {
      context_.backend().copy(case_inputs.tensors.at(name)[member], list[member]);
    }
  }
  outputs_ = all_outputs_;
  call_ = case_inputs.call(inputs_, outputs_);
}

void StagedCall::run_on(const FrameworkBackend& framework) {
  if (!second_) {
    framework.run_staged({call_, views_, manner_}, kept_);
    return;
  }
  // A layer that is applied twice has the same weights in both calls.
  Call on_same_weights = second_->call_;
  for (const InputSpec& input : std::span(call_.schema().inputs).subspan(1)) {
    if (inputs_.contains(input.name) && !replaced_.contains(input.name))
      on_same_weights.set_input(input.name, inputs_.find(input.name)->second);
  }
  FrameworkCall staged{call_, views_, manner_};
  constexpr std::int64_t kMostBytesToRepeat = 16 << 20;
  const std::size_t others = working_set() > kMostBytesToRepeat ? 2 : kCallsThatOverlap - 1;
  while (staged.others.size() < others) {
    staged.others.insert(staged.others.end(), {&on_same_weights, &second_->call_});
  }
  framework.run_staged(staged, kept_);
}

void StagedCall::run(Context& context) {
  if (const FrameworkBackend* framework = as_framework(context.backend())) {
    run_on(*framework);
  } else {
    context.run(call_);
  }
}

std::int64_t StagedCall::working_set() const {
  std::int64_t bytes = 0;
  for (const GuardedBuffer& buffer : buffers_) {
    bytes += buffer.tensor().bytes();
  }
  return bytes;
}

std::string StagedCall::damaged_band() const {
  for (const GuardedBuffer& buffer : buffers_) {
    if (std::string damage = buffer.damage(context_.backend()); !damage.empty()) return damage;
  }
  for (const auto& [name, list] : views_) {
    for (const StridedView& view : list) {
      if (std::string damage = view.damage(); !damage.empty()) return damage;
    }
  }
  return {};
}

std::string StagedCall::changed_input(const CaseInputs& case_inputs) const {
  const auto is_same = [this](const Tensor& staged, const Tensor& original) {
    return holds_same(context_.backend(), staged, original);
  };
  for (const auto& [name, list] : inputs_) {
    if (replaced_.contains(name) ||
        std::ranges::equal(list, case_inputs.tensors.at(name), is_same)) {
      continue;
    }
    return "the kernel changed its input " + name;
  }
  for (const auto& [name, list] : views_) {
    if (std::ranges::all_of(list, &StridedView::is_intact)) continue;
    return "the kernel changed its input " + name + ", or the memory between its elements";
  }
  return {};
}

double StagedCall::time(Context& context) {
  return context.backend().time(context, [&] { context.run(call_); });
}

std::vector<std::string> StagedCall::omitted() const {
  std::vector<std::string> names;
  for (const auto& [name, list] : outputs_) {
    if (!list.front().defined()) names.push_back(name);
  }
  return names;
}

Tensors StagedCall::outputs() {
  synchronize();
  Tensors on_host = outputs_;
  std::erase_if(on_host, [](const auto& output) { return !output.second.front().defined(); });
  for (auto& [name, list] : on_host) {
    for (Tensor& tensor : list) {
      if (tensor.device() == Device::host) continue;
      const Tensor fetched(tensor.dtype(), tensor.shape());
      context_.backend().copy(tensor, fetched);
      tensor = fetched;
    }
  }
  return on_host;
}

}  // namespace kernelgate::verify
