#pragma once

#include "engine/environment.h"

namespace kernelgate::engine {

/// Adds the operators of the options' definition files, each in place of any of the same name.
/// Returns their names.
std::vector<std::string> load_definitions(const KernelOptions& options,
                                          verify::Operators& operators);

/// The same, for a run. Those operators are then the default, and the options spell their
/// arguments as they do.
void adopt_definitions(Options& options, RunEnvironment& environment);

/// Attributes and inputs are asked for in lower case, which a defined operator's need not be.
void respell_arguments(Options& options, const Schema& schema);

}  // namespace kernelgate::engine
