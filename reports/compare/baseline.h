// Which of a run's failures an earlier run already knew.
#pragma once

#include <set>

#include "reports/model/results.h"

namespace kernelgate::reports {

/// The operators of which the two have one case under different definitions.
std::set<std::string_view> redefined_operators(const Results& base, const Results& head);

/// Whether `base` is of this backend and level. One that lists no case is of any.
bool is_baseline_for(const Results& base, std::string_view backend, std::string_view level);

/// Marks as known each failure that `base` has too, and each of a case that the sweep has gained
/// since. It adds a change for those, for a failure of `base` that now passes, and for a pass that
/// no longer runs.
void apply_baseline(const Results& base, Results& head);

}  // namespace kernelgate::reports
