// The cheap run of a graph, which screens a large case: its values in double, with no errors.
#pragma once

#include "reference/graph/evaluate.h"

namespace kernelgate::reference {

struct Estimates {
  /// Dense, in the order of the schedule's.
  std::vector<View<double>> outputs;
  /// As an Evaluation's.
  bool has_masked = false;
};

/// Where `storage` has at most 16 bits, matrix products are taken in f32. Throws Error for an index
/// that is out of range.
Estimates estimate(const Plan& plan, const Schedule& schedule, const Leaves& leaves, DType storage);

}  // namespace kernelgate::reference
