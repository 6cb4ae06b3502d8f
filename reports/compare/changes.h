// What is different in one run's results, HEAD, from another's, BASE.
#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

/// `head` with the baseline applied, every other change, and a comparison of each timing. `effect`
/// is the smallest change of time that counts.
Results compare_results(const Results& base, Results head, double effect);

/// The part of compare_results that looks at timings and at an emulator's costs.
void compare_timings(const Results& base, Results& head, double effect);

}  // namespace kernelgate::reports
