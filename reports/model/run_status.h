// Whether a run passed. The exit status and every report take it from here.
#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

/// A run has `passed_in_part` if it had no time for some of its cases.
enum class RunStatus : std::uint8_t {
  passed,
  passed_in_part,
  failed,
  incomplete,
  nothing_checked,
  inconclusive
};

constexpr bool is_pass(RunStatus status) {
  return status == RunStatus::passed || status == RunStatus::passed_in_part;
}

/// A failure or a regression outweighs an interruption.
RunStatus status_of(const Results& results);

/// `Passed`, `Passed in part`, `Failed`, `Incomplete`, `Nothing was checked` or `Inconclusive`.
std::string_view title_of(RunStatus status);

/// A sentence for each part of the run that keeps it from passing, though nothing there failed:
/// `nothing was checked in bf16: passed over: just f32`. A shard has none, since the other shards
/// may hold their cases.
std::vector<std::string> inconclusive_parts(const Results& results);

std::int64_t count_skipped_for_time(const Results& results);

}  // namespace kernelgate::reports
