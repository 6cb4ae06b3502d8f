#include "verify/staged_call.h"

#include <algorithm>

namespace kernelgate::verify {
namespace {

ContextOptions options_for(const Placement& placement, int threads) {
  ContextOptions options{.threads = threads};
  if (placement.streamed) options.streaming_bytes = 0;
  return options;
}

}  // namespace

void poison(const Backend& backend, const Tensor& tensor) {
  constexpr std::int64_t kPiece = 1 << 20;
  static const std::vector<std::uint8_t> ones(kPiece, 0xFF);
  for (std::int64_t done = 0; done < tensor.bytes(); done += kPiece) {
    const Tensor from = Tensor::view(ones.data(), {std::min(kPiece, tensor.bytes() - done)});
    backend.copy(from, {tensor.data<std::byte>() + done, from.type(), tensor.device()});
  }
}

StagedCall::StagedCall(const Problem& problem, const std::shared_ptr<const Backend>& backend,
                       int threads)
    : context_(backend, options_for(problem.placement, threads)),
      misaligned_(problem.placement.misaligned),
      inputs_(upload_inputs(problem)),
      outputs_(prepare_outputs(problem)),
      call_(problem.call(inputs_, outputs_)) {}

Tensor StagedCall::allocate(const TensorType& type, bool on_host) {
  working_set_ += type.bytes();
  if (on_host) return {type.dtype, type.shape};
  if (!misaligned_) return context_.backend().allocate(type);
  // Odd offsets, and a different one for each neighbour, so that no one peel aligns two tensors.
  const std::int64_t offset = 1 + 2 * (buffers_++ % 8);
  const auto whole = std::make_shared<Tensor>(
      context_.backend().allocate({type.dtype, {offset + type.shape.elements()}}));
  return {whole->data<std::byte>() + offset * size_of(type.dtype), type, whole->device(), whole};
}

Tensors StagedCall::upload_inputs(const Problem& problem) {
  Tensors staged;
  for (const auto& [name, list] : problem.inputs) {
    const bool on_host = problem.placement.on_host.contains(name);
    for (const Tensor& tensor : list) {
      context_.backend().copy(tensor, staged[name].emplace_back(allocate(tensor.type(), on_host)));
    }
  }
  return staged;
}

Tensors StagedCall::prepare_outputs(const Problem& problem) {
  return problem.make_outputs(
      [&](const OutputSpec& spec, std::size_t member, const TensorType& type) {
        if (problem.placement.in_place && !spec.replaces.empty()) {
          return inputs_.find(spec.replaces)->second[member];
        }
        Tensor output = allocate(type, problem.placement.on_host.contains(spec.replaces));
        poison(context_.backend(), output);
        return output;
      });
}

double StagedCall::time() {
  return context_.backend().time(context_, [this] { run(); });
}

Tensors StagedCall::outputs() {
  context_.backend().synchronize(context_);
  Tensors on_host = outputs_;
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
