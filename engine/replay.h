// The commands that repeat one case. Result files store them.
#pragma once

#include "engine/options.h"
#include "verify/execute/kernel_run.h"

namespace kernelgate::engine {

/// The options that verify case `id` of a run again, on one backend.
Options options_to_repeat(const Options& run, const std::vector<std::string>& ids,
                          const verify::BackendUnderTest& tested, bool is_plugin);

/// Such options, as the arguments of `kernelgate verify`.
std::vector<std::string> verify_arguments(const Options& repeating);

/// The arguments of `kernelgate compare` that time case `id` of a run again.
std::vector<std::string> compare_arguments(const Options& run, const std::string& id);

}  // namespace kernelgate::engine
