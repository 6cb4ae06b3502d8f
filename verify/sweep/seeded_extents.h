#pragma once

#include <cstdint>
#include <vector>

#include "text/hash.h"

namespace kernelgate::verify {

/// How many shapes the seed chooses for each operator and type.
inline constexpr int kSeededShapes = 8;

/// `rank` extents whose product is under 2^`bits`. Each is as likely to be small as large on a
/// logarithmic scale, and about half are multiples of 8 or more.
inline std::vector<std::int64_t> seeded_extents(std::size_t rank, int bits, std::uint64_t key) {
  const auto draw = [&key](int count) {
    key = stable_hash("extent", key);
    return static_cast<int>((key >> 20) % count);
  };
  std::vector<std::int64_t> extents(rank);
  for (std::size_t axis = rank; axis-- > 0;) {
    const int length = bits > 0 ? 1 + draw(bits) : 1;
    const std::int64_t extent = (1 << (length - 1)) + draw(1 << (length - 1));
    const std::int64_t multiple = draw(2) == 0 ? 1 : 8 << draw(4);
    extents[axis] = extent < multiple ? extent : extent / multiple * multiple;
    bits -= length;
  }
  return extents;
}

}  // namespace kernelgate::verify
