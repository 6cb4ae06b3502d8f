// Which of a run's failures an earlier run already knew.
#pragma once

#include <set>

#include "reports/model/results.h"

namespace kernelgate::reports {

/// Lists the operators whose definition differs between the two runs in a case that both have.
std::set<std::string_view> redefined_operators(const Results& base, const Results& head);

/// Whether `base` has cases of this backend and level. An empty baseline fits any.
bool is_baseline_for(const Results& base, std::string_view backend, std::string_view level);

/// What to tell the user if it has not.
std::string foreign_baseline_note(const Results& base);

/// Marks as known each failure that `base` has too, and each of a case that the sweep has gained
/// since. It adds a change for those, for a failure of `base` that now passes, and for a pass that
/// no longer runs.
void apply_baseline(const Results& base, Results& head);

}  // namespace kernelgate::reports
