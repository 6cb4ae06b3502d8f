// The one verdict of a whole run, and what stands behind it. The exit status and every report take
// it from here.
#pragma once

#include "reports/results.h"

namespace kernelgate::reports {

enum class Standing : std::uint8_t { passed, failed, incomplete, nothing_checked };

/// A failure or a regression outweighs an interruption.
Standing standing_of(const Results& results);

/// `Passed`, `Failed`, `Incomplete` or `Nothing was checked`.
std::string_view title_of(Standing standing);

/// The counts, as lines such as `Accuracy: 90 pass, 2 fail`.
std::vector<std::string> tallies(const Results& results);

/// Something for a person to look at.
struct Finding {
  /// Whether it fails the run.
  bool is_grave = true;
  std::string title;
  std::vector<std::string> details = {};
  std::string replay = {};
};

/// `fail`, or `known fail`.
std::string verdict_label(const AccuracyResult& result);

/// What is wrong with one case, a line at a time.
std::vector<std::string> details_of(const Judgement& judgement);

Finding finding_of(const FailureGroup& group);

/// One for each group of new failures, each case that is slower, and each kind of change in an
/// operator and backend. The grave ones come first.
std::vector<Finding> findings_of(const Results& results);

}  // namespace kernelgate::reports
