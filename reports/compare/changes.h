// What is different in one run's results, HEAD, from another's, BASE.
#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

/// Whether `other` has this case under another definition of its operator.
bool is_redefined(const Subject& subject, const Results& other);

/// Marks each failure that `base` has too: of the same case, backend and level, by the same check,
/// and not far less wrong. A failure of `base` that now passes becomes a change.
void apply_baseline(const Results& base, Results& head);

/// `head` with the baseline applied, every other change, and a comparison of each timing. `effect`
/// is the smallest change of time that counts.
Results compare_results(const Results& base, Results head, double effect);

/// The part of compare_results that looks at timings and at an emulator's costs.
void compare_timings(const Results& base, Results& head, double effect);

}  // namespace kernelgate::reports
