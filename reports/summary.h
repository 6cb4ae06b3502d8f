// What many results say together.
#pragma once

#include "reports/results.h"

namespace kernelgate::reports {

/// In the order of their first failures. Each example is the group's plainest small case.
std::vector<FailureGroup> group_failures(const std::vector<AccuracyResult>& results);

/// Whether two results of one operator on one backend belong in one group.
bool fail_alike(const Judgement& a, const Judgement& b);

/// How far one outside kernel gets, over all the cases that it ran.
struct KernelLevel {
  std::string backend;
  std::string op;
  std::string dtype;
  Reach reaches;
};

std::vector<KernelLevel> kernel_levels(const std::vector<AccuracyResult>& results);

}  // namespace kernelgate::reports
