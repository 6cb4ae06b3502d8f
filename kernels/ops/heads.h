#pragma once

#include <cstdint>

#include "kernelgate/call.h"

namespace kernelgate {

/// The axes of rope's x: [B, S, H, D]. A token is one position of one sequence, with all its heads.
struct Heads {
  /// Throws ArgumentError unless `shape` has four axes, and D is even.
  static Heads of(const Shape& shape);

  std::int64_t tokens = 0;
  std::int64_t positions = 0;
  std::int64_t count = 0;
  /// D/2, the pairs in one head.
  std::int64_t pairs = 0;
};

}  // namespace kernelgate
