#pragma once

#include <cstdint>

#include "kernelgate/call.h"

namespace kernelgate {

struct Rows {
  std::int64_t count = 0;
  std::int64_t width = 0;
};

/// A main input of `shape`, flattened at `axis`. Throws ArgumentError if the axis does not fit.
Rows normalized_rows(const Schema& schema, const Shape& shape, std::int64_t axis);

inline Rows normalized_rows(const Call& call) {
  return normalized_rows(call.schema(), call.input(call.schema().inputs.front().name).shape(),
                         call.integer("begin_norm_axis"));
}

}  // namespace kernelgate
