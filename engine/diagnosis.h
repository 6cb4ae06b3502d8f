#pragma once

#include "engine/session.h"

namespace kernelgate::engine {

/// Groups the session's failures, shrinks an example of each group, and saves it as a case file.
void diagnose(Session& session, std::span<const verify::BackendUnderTest> backends,
              const reports::Results& baseline);

}  // namespace kernelgate::engine
