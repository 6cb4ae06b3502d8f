// Monte Carlo arithmetic: a graph is run several times, with noise wherever `standard` lets a
// kernel round. docs/accuracy.md has the model of each primitive.
#pragma once

#include "reference/graph/evaluate.h"
#include "reference/sampling/deviations.h"

namespace kernelgate::reference {

/// Whether the graph is deep, and its roundings are large enough to follow in a double.
inline bool can_sample(const Plan& plan, DType storage) {
  return plan.is_deep && compute_type(storage) == DType::f32;
}

/// The deviations of the schedule's outputs, each dense, with its last rounding.
std::vector<View<Deviations>> sample(const Plan& plan, const Schedule& schedule,
                                     const Leaves& leaves, DType storage,
                                     const BoundOptions& options);

}  // namespace kernelgate::reference
