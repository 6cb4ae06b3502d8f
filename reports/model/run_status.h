// Whether a run passed. The exit status and every report take it from here.
#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

enum class RunStatus : std::uint8_t { passed, failed, incomplete, nothing_checked };

/// A failure or a regression outweighs an interruption.
RunStatus status_of(const Results& results);

/// `Passed`, `Failed`, `Incomplete` or `Nothing was checked`.
std::string_view title_of(RunStatus status);

}  // namespace kernelgate::reports
