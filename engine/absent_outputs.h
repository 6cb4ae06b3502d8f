#pragma once

#include "engine/session.h"

namespace kernelgate::engine {

/// A function may leave an output out of every call, and it is then reported as unchecked. This
/// fails each case that lacks an output which the function returned for a case like it.
void fail_absent_outputs(Session& session, std::span<const verify::BackendUnderTest> backends);

}  // namespace kernelgate::engine
