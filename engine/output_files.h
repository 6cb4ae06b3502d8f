#pragma once

#include "engine/options.h"

namespace kernelgate::engine {

/// Throws, naming `writer`, unless results can be written to `path` without a loss of tensors.
void require_free_for_results(const std::string& writer, const std::string& path);

/// Throws unless the files that the options name can be written, and are none that the run reads.
/// `also_read` are further files of that kind.
void require_harmless_outputs(const Options& options, std::vector<std::string> also_read = {});

}  // namespace kernelgate::engine
