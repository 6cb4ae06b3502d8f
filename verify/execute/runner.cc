#include "verify/execute/runner.h"

#include <bit>
#include <numeric>

#include "verify/execute/external_backend.h"
#include "verify/execute/framework_backend.h"
#include "verify/execute/guard_pages.h"

namespace kernelgate::verify {
namespace {

/// All NaNs, from the bits `nan` up, count as one, since the contract does not say which comes out.
template <class Bits>
std::uint64_t digest_of(std::span<const Bits> elements, Bits nan) {
  constexpr Bits kMagnitude = std::numeric_limits<Bits>::max() >> 1;
  // A block at a time, so that narrow elements share a multiplication.
  constexpr std::size_t kWords = 64;
  constexpr std::size_t kBlock = 8 * kWords / sizeof(Bits);
  const auto mixed = [](std::uint64_t digest, std::uint64_t word) {
    return std::rotl((digest ^ word) * 0x9E3779B97F4A7C15, 29);
  };
  std::array<std::uint64_t, 4> chains{};
  for (; !elements.empty(); elements = elements.subspan(std::min(elements.size(), kBlock))) {
    std::array<Bits, kBlock> block{};
    reference::for_each_lane(
        std::min(elements.size(), kBlock), [=, to = block.data()](std::int64_t at) {
          to[at] = static_cast<Bits>(elements[at] & kMagnitude) >= nan ? kMagnitude : elements[at];
        });
    const auto words = std::bit_cast<std::array<std::uint64_t, kWords>>(block);
    for (std::size_t word = 0; word < kWords; ++word) {
      chains[word % chains.size()] = mixed(chains[word % chains.size()], words[word]);
    }
  }
  return std::accumulate(chains.begin(), chains.end(), std::uint64_t{0}, mixed);
}

template <class Bits>
std::uint64_t digest_of(const Tensor& tensor) {
  constexpr std::int64_t kPiece = 1 << 20;
  const auto nan = static_cast<Bits>(
      is_float(tensor.dtype()) ? reference::first_nan(detail::row_of(tensor.dtype()).layout)
                               : std::uint64_t{1} << (8 * sizeof(Bits) - 1));
  const std::int64_t count = tensor.elements();
  std::uint64_t digest = 0;
#pragma omp parallel for reduction(+ : digest) if (count > kPiece)
  for (std::int64_t first = 0; first < count; first += kPiece) {
    const std::span<const Bits> piece(tensor.data<Bits>() + first, std::min(kPiece, count - first));
    // An odd factor for each, so that their order counts.
    digest += digest_of(piece, nan) * (2 * first + 1);
  }
  return digest;
}

std::uint64_t digest_of(const Tensor& tensor) {
  switch (size_of(tensor.dtype())) {
    case 1:
      return digest_of<std::uint8_t>(tensor);
    case 2:
      return digest_of<std::uint16_t>(tensor);
    case 4:
      return digest_of<std::uint32_t>(tensor);
    default:
      return digest_of<std::uint64_t>(tensor);
  }
}

/// With these in place of the outputs, a second run takes no more memory than the first.
using Digests = std::vector<std::uint64_t>;

Digests digests_of(const KernelRun& run) {
  Digests digests;
  if (!run.outputs) return digests;
  for (const auto& [name, list] : *run.outputs) {
    for (const Tensor& tensor : list) {
      digests.push_back(digest_of(tensor));
    }
  }
  return digests;
}

/// A function that has a backward pass may take another path where no gradient is needed.
std::optional<KernelRun> run_for_inference(const CaseInputs& inputs,
                                           const KernelRun& with_gradients,
                                           const RunOptions& options) {
  if (!with_gradients.outputs || as_framework(*with_gradients.tested.backend) == nullptr ||
      inputs.manner != Manner() || differentiated_inputs(*inputs.op).empty()) {
    return std::nullopt;
  }
  CaseInputs inference = inputs;
  inference.manner.without_autograd = true;
  return run_kernel(inference, with_gradients.tested, Guard::start, options);
}

/// The run with gradients says whether the case was judged, and this one only whether it failed.
void add_inference(reports::Judgement& all, reports::Judgement inference) {
  if (!has_run(inference.verdict) || (!has_run(all.verdict) && !is_failure(inference.verdict)))
    return;
  if (is_failure(inference.verdict)) {
    inference.message.append(inference.message.empty() ? "" : "\n")
        .append("this was in a call without autograd");
  }
  merge(all, std::move(inference));
}

reports::Judgement run_again(const CaseInputs& inputs, const BackendUnderTest& tested,
                             const Digests& first, const RunOptions& options) {
  KernelRun second = run_kernel(inputs, tested, Guard::end, options);
  if (second.outputs && digests_of(second) != first) {
    judge_values(inputs, {&second, 1});
    second.fault(reports::Check::repeat,
                 "a second run on the same inputs, at other addresses, gave other bits",
                 Level::strict);
    second.judgement.repeatable = false;
  }
  return second.judgement;
}

/// The second run on the simulator takes the threads in another order. A kernel that has failed
/// gets it too, and a third if need be, to find out whether the order is why.
void run_reordered(const CaseInputs& inputs, const BackendUnderTest& tested, const Digests& first,
                   const RunOptions& options, SimulatedBackend::Reorder reorder,
                   reports::Judgement& all) {
  using enum simulated::ThreadOrder;
  for (const auto order : {descending, ascending}) {
    reorder(order);
    merge(all, run_again(inputs, tested, first, options));
    const bool has_atomics = reorder(shuffled);
    if (has_atomics || !is_failure(all.verdict)) return;
    if (all.repeatable) continue;
    all.message += all.message.empty() ? "" : "\n";
    all.message +=
        "the outputs change with the order of the threads, so a barrier is probably missing";
    return;
  }
}

}  // namespace

std::vector<reports::Judgement> run_and_judge(const CaseInputs& inputs,
                                              std::span<const BackendUnderTest> tested_backends,
                                              const RunOptions& options) {
  const ReusedPages for_the_second_run;
  std::vector<KernelRun> runs;
  for (const BackendUnderTest& tested : tested_backends) {
    runs.push_back(run_kernel(inputs, tested, Guard::start, options));
  }
  // Whose each further run is. They all share one run of the reference.
  std::vector<std::size_t> owners;
  for (std::size_t index = 0; index < tested_backends.size(); ++index) {
    if (std::optional<KernelRun> inference = run_for_inference(inputs, runs[index], options)) {
      runs.push_back(std::move(*inference));
      owners.push_back(index);
    }
  }
  judge_values(inputs, runs);
  for (; !owners.empty(); owners.pop_back(), runs.pop_back()) {
    add_inference(runs[owners.back()].judgement, std::move(runs.back().judgement));
  }

  std::vector<reports::Judgement> judgements;
  std::vector<Digests> digests;
  for (KernelRun& first : runs) {
    judgements.push_back(std::move(first.judgement));
    digests.push_back(digests_of(first));
  }
  runs.clear();
  for (std::size_t index = 0; index < tested_backends.size(); ++index) {
    const BackendUnderTest& tested = tested_backends[index];
    const auto* simulated = dynamic_cast<const SimulatedBackend*>(tested.backend.get());
    if (simulated != nullptr && !digests[index].empty()) {
      run_reordered(inputs, tested, digests[index], options, simulated->reorder_threads,
                    judgements[index]);
    } else if (!is_settled(judgements[index])) {
      merge(judgements[index], run_again(inputs, tested, digests[index], options));
    }
  }
  return judgements;
}

}  // namespace kernelgate::verify
