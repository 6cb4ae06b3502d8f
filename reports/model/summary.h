// What many results say together.
#pragma once

#include <algorithm>
#include <tuple>

#include "reports/model/results.h"

namespace kernelgate::reports {

bool same_kernel(const Subject& a, const Subject& b);
double elements_of(const Subject& subject);
inline bool has_elements(const Subject& subject) {
  return elements_of(subject) > 0;
}

/// The share of the limit that a case used beyond its last rounding, where the results tell that.
inline double margin_used(const Judgement& judgement) {
  return std::max(judgement.margin_used.value_or(judgement.limit_used),
                  judgement.sampled_used.value_or(0));
}

/// Ranks the result highest that a person should see first.
inline auto severity(const AccuracyResult& result) {
  const Verdict verdict = result.judgement.verdict;
  return std::tuple(result.is_new_failure(), verdict == Verdict::unsupported, result.known,
                    verdict == Verdict::unavailable, margin_used(result.judgement));
}

/// The new failures, in the order of each group's first. Each example is the group's plainest small
/// case.
std::vector<FailureGroup> group_failures(const std::vector<AccuracyResult>& results);

/// Groups them afresh, and keeps the shrunk and saved examples that still belong to a group.
void regroup_failures(Results& results);

/// In the example's group, a telling case for each other output that is the worst in some. It may
/// have a fault of its own.
std::vector<const AccuracyResult*> other_wrong_outputs(const AccuracyResult& example,
                                                       const std::vector<AccuracyResult>& results);

/// Whether two results of one operator on one backend belong in one group.
bool fail_alike(const Judgement& a, const Judgement& b);

/// Whether two failures are alike and, where a message tells one kind from another, of one kind: a
/// signal and not an error status, or a write past the same tensor.
bool fail_in_one_way(const Judgement& a, const Judgement& b);

/// The output that has the worst element, without a member's position in a list; or nothing.
std::string worst_output(const Judgement& judgement);

/// How far one outside kernel gets, over all the cases that it ran. Empty tensors alone show no
/// level.
struct KernelLevel {
  std::string backend;
  std::string op;
  std::string dtype;
  LevelReached reaches;
};

std::vector<KernelLevel> kernel_levels(const std::vector<AccuracyResult>& results);

}  // namespace kernelgate::reports
