// The sweep's rows for kernels that their data steers. docs/serving-kernels.md describes the cases.
#pragma once

#include "verify/sweep/case_list.h"

namespace kernelgate::verify {

/// For a module that was taken from a model, the call that the model made.
void recorded_call(CaseList& cases);
/// Each dimension at a few telling sizes, the most telling first, since time may cut the row short.
void sizes_per_case(CaseList& cases);
/// The user has named these, perhaps as a file's workloads, so they run whatever they cost.
void listed_sizes(CaseList& cases);
/// A few patterns whose faults show only past a block, in each input. The other rows give such an
/// operator its hard data only at the ordinary sizes.
void long_and_hard(CaseList& cases);
/// Each dimension in turn is also long enough for hundreds of repeats.
void varied_integers(CaseList& cases);
void nan_in_unused(CaseList& cases);
void at_thresholds(CaseList& cases);
/// A kernel often chooses its way of summing by the number of rows, and by their length.
void batch_invariance(CaseList& cases);
void far_rows(CaseList& cases);

}  // namespace kernelgate::verify
