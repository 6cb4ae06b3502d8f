// What every report says of a run: its counts, and what a person should look at.
#pragma once

#include "reports/model/run_status.h"

namespace kernelgate::reports {

/// The counts, as lines such as `Accuracy: 90 pass, 2 fail`, and what was not checked.
std::vector<std::string> tallies(const Results& results);

/// A line for each defined operator that has outputs whose exact values were zero in every case.
std::vector<std::string> zero_output_warnings(const Results& results);

/// Something for a person to look at.
struct Finding {
  /// Whether it fails the run.
  bool fails_run = true;
  std::string title;
  std::vector<std::string> details = {};
  std::string replay = {};
  std::optional<ErrorMap> error_map = {};
};

/// `fail`, or `known fail`.
std::string verdict_label(const AccuracyResult& result);

/// `the error is 1.2e-07, 1.2 times the limit of 1e-07`, or nothing for a NaN or an infinity.
std::string error_of(const WorstElement& worst);

/// What is wrong with one case, a line at a time.
std::vector<std::string> details_of(const Judgement& judgement);

Finding finding_of(const FailureGroup& group);

/// One for each group of new failures, each case that is slower, and each kind of change in an
/// operator and backend. Those that fail the run come first.
std::vector<Finding> findings_of(const Results& results);

}  // namespace kernelgate::reports
