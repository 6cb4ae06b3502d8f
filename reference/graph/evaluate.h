#pragma once

#include "reference/graph/tiling.h"
#include "reference/rules/array.h"

namespace kernelgate::reference {

/// The host tensor that an `input` or a `table` node stands for.
using Leaves = std::function<const Tensor&(const Node&)>;

/// The same values, with their errors at each bound that was asked for.
template <class Real>
class AtEachBound {
 public:
  Array<Real>& operator[](Bound bound) { return arrays_[static_cast<std::size_t>(bound)]; }
  bool has(Bound bound) const { return arrays_[static_cast<std::size_t>(bound)].memory != nullptr; }
  /// Where a bound is absent, `standard` stands in for it, or else `strict`.
  const Array<Real>& at(Bound bound) const {
    if (!has(bound)) bound = has(Bound::standard) ? Bound::standard : Bound::strict;
    return arrays_[static_cast<std::size_t>(bound)];
  }

 private:
  std::array<Array<Real>, 3> arrays_;
};

template <class Real>
struct Evaluation {
  /// Dense, in the order of the schedule's.
  std::vector<AtEachBound<Real>> outputs;
  /// Whether any sum has terms of mean zero. Without one, Bound::typical is left out.
  bool has_zero_mean_sum = false;
  /// Whether an exponential has turned −∞ into 0, so that the graph takes −∞ for a mask.
  bool has_masked = false;
};

/// Evaluates the schedule's regions in one pass, in `Real`, which is Precise, Extended or double.
/// The bounds are in their enumeration's order. Throws Error for an index that is out of range.
template <class Real>
Evaluation<Real> evaluate(const Plan& plan, const Schedule& schedule, const Leaves& leaves,
                          const std::vector<Bound>& bounds, const BoundOptions& options);

}  // namespace kernelgate::reference
