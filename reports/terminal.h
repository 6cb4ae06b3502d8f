// Results as text for people.
#pragma once

#include <ostream>

#include "reports/results.h"

namespace kernelgate::reports {

/// One row for each operator and backend.
void print_accuracy_table(std::ostream& out, const Results& results);

/// Throughput, then the cost of a call.
void print_timing_tables(std::ostream& out, const Results& results);

/// The first failures in full, what went unchecked, and the count of each verdict.
void print_verdicts(std::ostream& out, const Results& results);

}  // namespace kernelgate::reports
