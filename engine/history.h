// Adds result files to a history, and reads its trends.
#pragma once

#include "engine/environment.h"
#include "reports/history/history.h"

namespace kernelgate::engine {

/// The commit that results belong to when the user names none. Throws Error unless they are all of
/// this project's own kernels, at one commit.
std::string commit_of(const reports::Results& results, const RunEnvironment& environment);

/// The trends of the last `commits`, with their steps. The options' operators, types, backends and
/// case ids narrow them, and so does a part of the machine's name.
std::vector<reports::Trend> find_trends(const std::string& history, int commits,
                                        const std::string& machine, const Options& options,
                                        const RunEnvironment& environment);

}  // namespace kernelgate::engine
