#pragma once

#include "kernelgate/ops/dropout.h"
#include "kernels/core/philox.h"

namespace kernelgate {

/// What dropout and its gradient multiply a kept element by.
inline double dropout_factor(const Call& call) {
  const double kept = 1 - call.real("p");
  const auto mode = static_cast<DropoutMode>(call.integer("mode"));
  if (mode == DropoutMode::downgrade_in_infer) return call.flag("is_test") ? kept : 1;
  return call.flag("is_test") || kept == 0 ? 1 : 1 / kept;
}

inline philox::Stream dropout_stream(const Call& call) {
  return {static_cast<std::uint64_t>(call.integer("seed")),
          static_cast<std::uint64_t>(call.integer("offset"))};
}

}  // namespace kernelgate
