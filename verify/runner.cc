#include "verify/runner.h"

#include <bit>

namespace kernelgate::verify {
namespace {

/// `infinity` is the largest magnitude that is not a NaN.
template <class Bits>
std::uint64_t digest_of(const Tensor& tensor, Bits infinity) {
  constexpr Bits kMagnitude = std::numeric_limits<Bits>::max() >> 1;
  std::uint64_t digest = 0;
  for (const Bits bits : std::span(tensor.data<Bits>(), tensor.bytes() / sizeof(Bits))) {
    const Bits value = (bits & kMagnitude) > infinity ? kMagnitude : bits;
    digest = std::rotl((digest ^ value) * 0x9E3779B97F4A7C15, 29);
  }
  return digest;
}

/// All NaNs count as one, since the contract does not say which comes out.
std::uint64_t digest_of(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case DType::f16:
      return digest_of<std::uint16_t>(tensor, 0x7C00);
    case DType::bf16:
      return digest_of<std::uint16_t>(tensor, 0x7F80);
    case DType::f32:
      return digest_of<std::uint32_t>(tensor, 0x7F800000);
    case DType::f64:
      return digest_of<std::uint64_t>(tensor, 0x7FF0000000000000);
    default:
      return digest_of<std::uint8_t>(tensor, 0xFF);
  }
}

/// With these in place of the outputs, a second run takes no more memory than the first.
using Digests = std::vector<std::uint64_t>;

Digests digests_of(const Attempt& one) {
  Digests digests;
  if (!one.outputs) return digests;
  for (const auto& [name, list] : *one.outputs) {
    for (const Tensor& tensor : list) {
      digests.push_back(digest_of(tensor));
    }
  }
  return digests;
}

reports::Judgement run_again(const Problem& problem, const Contender& contender,
                             const Digests& first, const RunOptions& options) {
  Attempt second = attempt(problem, contender, Guard::end, options);
  if (second.outputs && digests_of(second) != first) {
    judge_values(problem, {&second, 1});
    second.fault(reports::Check::repeat,
                 "a second run on the same inputs, at other addresses, gave other bits",
                 Level::strict);
    second.judgement.repeatable = false;
  }
  return second.judgement;
}

}  // namespace

std::vector<reports::Judgement> run_and_judge(const Problem& problem,
                                              std::span<const Contender> contenders,
                                              const RunOptions& options) {
  std::vector<Attempt> attempts;
  for (const Contender& contender : contenders) {
    attempts.push_back(attempt(problem, contender, Guard::start, options));
  }
  judge_values(problem, attempts);

  std::vector<reports::Judgement> judgements;
  std::vector<Digests> digests;
  for (Attempt& first : attempts) {
    judgements.push_back(std::move(first.judgement));
    digests.push_back(digests_of(first));
  }
  attempts.clear();
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    if (is_settled(judgements[index])) continue;
    merge(judgements[index], run_again(problem, contenders[index], digests[index], options));
  }
  return judgements;
}

}  // namespace kernelgate::verify
