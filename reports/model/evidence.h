// Whether the cases that passed are enough for a pass. Small or patterned ones alone are not.
#pragma once

#include <span>

#include "reports/model/results.h"

namespace kernelgate::reports {

/// For the cases of one kernel in one type: why they are no evidence that it is right. Nothing if
/// they are, if the kernel declines the whole type, or if none of them could have been.
std::optional<std::string> lack_of_evidence(std::span<const AccuracyResult* const> cases);

/// Whether the kernel has been called on the case and has not declined it, or had no time for it.
bool is_accepted(const Judgement& judgement);

}  // namespace kernelgate::reports
