// Results as text for people.
#pragma once

#include <ostream>

#include "reports/model/results.h"

namespace kernelgate::reports {

/// One row for each operator and backend, then the level that each outside kernel reaches.
void print_accuracy_table(std::ostream& out, const Results& results);

/// A model as a tree, in which its layers share rows.
void print_model_table(std::ostream& out, const Results& results);

/// Throughput, then the cost of a call.
void print_timing_tables(std::ostream& out, const Results& results);

/// HEAD's time over BASE's in each case.
void print_comparisons(std::ostream& out, const Results& results);

/// A paragraph for each finding, then what was not run, not checked or not repeatable.
void print_findings(std::ostream& out, const Results& results);

/// The findings, and the count of each verdict.
void print_verdicts(std::ostream& out, const Results& results);

}  // namespace kernelgate::reports
