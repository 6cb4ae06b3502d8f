#pragma once

#include "engine/environment.h"

namespace kernelgate::engine {

/// Adds the operators of the options' definition files, each in place of any of the same name.
/// They become the default operators, and the options' arguments are respelled as theirs.
void adopt_definitions(Options& options, RunEnvironment& environment);

/// The options hold attribute and input names in lower case. This restores the schema's spelling.
void respell_arguments(Options& options, const Schema& schema);

}  // namespace kernelgate::engine
