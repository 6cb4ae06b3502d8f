// Monte Carlo arithmetic: a graph is run several times, with noise wherever `standard` lets a
// kernel round. docs/accuracy.md has the model of each primitive.
#pragma once

#include "reference/graph/evaluate.h"
#include "reference/sampling/deviations.h"

namespace kernelgate::reference {

/// Whether the graph is deep, and its roundings are large enough to follow in a double.
/// With sums in few bits, even one product's worst case says nothing.
inline bool can_sample(const Plan& plan, DType storage, std::span<const Allow> allow = {}) {
  const auto is_coarse = [](Allow allowed) {
    return allowed == Allow::split_k || allowed == Allow::fp8_accumulate;
  };
  const bool has_coarse_sums = plan.product_operations > 0 && std::ranges::any_of(allow, is_coarse);
  return (plan.is_deep || has_coarse_sums) && compute_type(storage) == DType::f32;
}

/// The deviations of the schedule's outputs, each dense, with its last rounding.
std::vector<View<Deviations>> sample(const Plan& plan, const Schedule& schedule,
                                     const Leaves& leaves, DType storage,
                                     const BoundOptions& options);

}  // namespace kernelgate::reference
