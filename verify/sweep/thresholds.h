// Data at the constants that a reference compares with, which random data never hits.
#pragma once

#include "reference/graph/plan.h"

namespace kernelgate::verify {

/// The finite constants that the graph compares floating-point data with, or clamps it to.
std::vector<double> thresholds_in(const reference::Plan& plan);

/// A copy in which every second element is a threshold, its negation, or a neighbour of either.
Tensor with_thresholds(const Tensor& tensor, std::span<const double> thresholds);

}  // namespace kernelgate::verify
