#pragma once

#include "reference/graph/region.h"
#include "verify/judge/error_group.h"

namespace kernelgate::verify {

using reference::Extents;

/// An output, cut into equal blocks that are each tested.
struct ErrorGrid {
  ErrorGrid(const Extents& output, const Extents& each);

  /// The same elements in larger blocks, each of which is made of whole ones of these.
  ErrorGrid coarsened(const Extents& larger) const;
  reference::Region region_of(std::int64_t group) const;

  Extents whole;
  Extents block;
  /// The blocks along each axis.
  Extents counts;
  /// In row-major order.
  std::vector<ErrorGroup> groups;
};

}  // namespace kernelgate::verify
