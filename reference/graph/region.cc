#include "reference/graph/region.h"

#include <algorithm>

#include "kernelgate/error.h"

namespace kernelgate::reference {

std::int64_t elements_in(std::span<const std::int64_t> extents) {
  long double without_zeros = 1;
  for (const std::int64_t extent : extents) {
    if (extent < 0) throw Error("an extent is negative");
    without_zeros *= std::max<std::int64_t>(extent, 1);
  }
  if (without_zeros > 0x1p56) throw Error("it is over the limit of 2^56 elements");
  return std::ranges::count(extents, 0) > 0 ? 0 : static_cast<std::int64_t>(without_zeros);
}

Region Region::spanning(std::span<const std::int64_t> whole, std::int64_t low, std::int64_t high) {
  Region region = all_of({whole.begin(), whole.end()});
  for (std::size_t axis = whole.size(); axis-- > 0; low /= whole[axis], high /= whole[axis]) {
    if (low / whole[axis] != high / whole[axis]) continue;
    region.first[axis] = low % whole[axis];
    region.extents[axis] = high - low + 1;
  }
  return region;
}

std::int64_t Region::index_in(const Extents& whole, std::int64_t index) const {
  std::int64_t place = 0;
  std::int64_t stride = 1;
  for (std::size_t axis = whole.size(); axis-- > 0; index /= extents[axis], stride *= whole[axis]) {
    place += (first[axis] + index % extents[axis]) * stride;
  }
  return place;
}

void Region::include(const Region& other) {
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    const std::int64_t end =
        std::max(first[axis] + extents[axis], other.first[axis] + other.extents[axis]);
    first[axis] = std::min(first[axis], other.first[axis]);
    extents[axis] = end - first[axis];
  }
}

}  // namespace kernelgate::reference
