#pragma once

#include "cli/session.h"

namespace kernelgate::cli {

/// Groups the session's failures, shrinks an example of each group, and saves it as a case file.
void diagnose(Session& session, std::span<const verify::Contender> contenders);

}  // namespace kernelgate::cli
