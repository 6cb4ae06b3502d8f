#pragma once

#include "reference/graph/array.h"

namespace kernelgate::reference {

/// The host tensor that an `input` or a `table` node stands for.
using Leaves = std::function<const Tensor&(const Node&)>;

template <class Real>
struct Evaluation {
  /// Dense, in the order of the graph's.
  std::vector<Array<Real>> outputs;
  /// Whether Bound::typical would give other errors than Bound::standard.
  bool has_zero_mean_sum = false;
  /// Whether an exponential has turned −∞ into 0, so that the graph takes −∞ for a mask.
  bool has_masked = false;
};

/// Evaluates a graph in `Real`, which is Precise, Extended or double. With `only_step`, just the
/// nodes from that step commit errors. Throws Error for an index that is out of range.
template <class Real>
Evaluation<Real> evaluate(const Plan& plan, const Leaves& leaves, const BoundOptions& options,
                          const std::string* only_step = nullptr);

}  // namespace kernelgate::reference
