// Where and by what a result was made.
#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

Build this_build();

/// The processor's model name, or `unknown`.
std::string cpu_name();

/// All that a time depends on, in a few words: `AMD EPYC 7B13, avx2, 2 threads`.
std::string to_string(const Machine& machine);

}  // namespace kernelgate::reports
