// How the elements of a node depend on those of its operands.
#pragma once

#include <optional>

#include "reference/graph/region.h"

namespace kernelgate::reference {

/// The extents of each operand, and the node's parameters.
struct NodeShapes {
  std::vector<Extents> operands = {};
  Extents parameters = {};
};

struct IndexRule {
  /// Throws Error if the operands and parameters do not fit.
  Extents (*extents)(const NodeShapes&);
  /// The region of each operand that a region of the result needs. A rule that cannot compute so
  /// little widens `region`, which is not empty.
  std::vector<Region> (*needs)(const NodeShapes&, const Extents& whole, Region& region);
  /// How many a node must have, if that is fixed.
  std::optional<std::size_t> parameters = {};
};

namespace index_rules {

// The first two take their extents from their parameters.
extern const IndexRule kTensor, kCount, kElementwise, kAddend;
// Along the last axis. The second refuses empty rows.
extern const IndexRule kReduction, kExtreme, kScan, kGather, kScatter, kSort;
extern const IndexRule kMatrixProduct, kReshape, kPermute, kExpand, kSlice, kWindows, kConcat;

}  // namespace index_rules
}  // namespace kernelgate::reference
