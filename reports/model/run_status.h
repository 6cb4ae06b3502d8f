// Whether a run passed. The exit status and every report take it from here.
#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

enum class RunStatus : std::uint8_t { passed, failed, incomplete, nothing_checked, partly_checked };

/// A failure or a regression outweighs an interruption.
RunStatus status_of(const Results& results);

/// `Passed`, `Failed`, `Incomplete`, `Nothing was checked` or `Not all was checked`.
std::string_view title_of(RunStatus status);

/// The operators and types that the user named, and the operators that the user's backends offer,
/// of which nothing was checked: `in bf16: passed over: just f32`. A shard has none, since the
/// other shards may hold their cases.
std::vector<std::string> unchecked_parts(const Results& results);

}  // namespace kernelgate::reports
