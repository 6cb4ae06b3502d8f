#pragma once

#include <cstdint>

#include "kernelgate/call.h"

namespace kernelgate {

struct Rows {
  std::int64_t count = 0;
  std::int64_t width = 0;
};

/// The main input flattened at `begin_norm_axis`. Throws ArgumentError if the axis does not fit.
Rows normalized_rows(const Call& call);

}  // namespace kernelgate
