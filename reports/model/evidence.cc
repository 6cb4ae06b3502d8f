#include "reports/model/evidence.h"

#include <fmt/format.h>

#include <algorithm>

namespace kernelgate::reports {
namespace {

/// Ranks a case highest if none of its dimensions is tiny. A deep reference may have tight limits
/// only on tiny ones, so such a case must not stand in for a wider one that the kernel takes too.
double breadth_of(const AccuracyResult* result) {
  constexpr std::int64_t kOrdinaryExtent = 7;
  double breadth = 1;
  for (const std::int64_t extent : result->subject.shape) {
    breadth *= static_cast<double>(std::min(extent, kOrdinaryExtent));
  }
  return breadth;
}

bool judges_some_output(const Judgement& judgement) {
  return judgement.verdict == Verdict::pass || is_failure(judgement.verdict) ||
         (judgement.verdict == Verdict::unsupported && !judgement.vacuous_outputs.empty());
}

}  // namespace

bool is_accepted(const Judgement& judgement) {
  return has_run(judgement.verdict) || !judgement.vacuous_outputs.empty() ||
         judgement.is_skipped_for_time();
}

std::optional<std::string> lack_of_evidence(std::span<const AccuracyResult* const> cases) {
  std::vector<const AccuracyResult*> evidence(cases.begin(), cases.end());
  std::erase_if(evidence,
                [](const AccuracyResult* result) { return !result->subject.is_evidence; });
  if (evidence.empty() || std::ranges::none_of(cases, is_accepted, &AccuracyResult::judgement))
    return std::nullopt;

  const AccuracyResult& first = *evidence.front();
  std::erase_if(evidence, [](const AccuracyResult* result) {
    return !judges_some_output(result->judgement);
  });
  if (evidence.empty()) {
    const Judgement& judgement = first.judgement;
    return fmt::format(
        "no case of ordinary size on random data was judged. {} was {}. If the kernel takes only "
        "some sizes, name them",
        first.subject.id, judgement.is_skipped() ? judgement.message : name_of(judgement.verdict));
  }
  const AccuracyResult& broadest = *std::ranges::max(evidence, {}, breadth_of);
  for (const std::string& output : broadest.judgement.vacuous_outputs) {
    const auto judges_it = [&](const AccuracyResult* result) {
      return breadth_of(result) == breadth_of(&broadest) &&
             std::ranges::count(result->judgement.vacuous_outputs, output) == 0;
    };
    if (std::ranges::any_of(evidence, judges_it)) continue;
    return fmt::format(
        "on random data of ordinary size, as in {}, the limit of {} exceeds most of its values or "
        "they are not finite, so a wrong kernel would pass too. A wider type has tighter limits, "
        "and "
        "example tensors or a range can keep the inputs where the results are finite and stable",
        broadest.subject.id, output);
  }
  return std::nullopt;
}

}  // namespace kernelgate::reports
