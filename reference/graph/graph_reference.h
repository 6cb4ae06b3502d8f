#pragma once

#include "reference/graph/evaluate.h"
#include "reference/reference.h"

namespace kernelgate::reference {

/// A graph, with all that it takes to evaluate it for one call.
struct BoundGraph {
  std::shared_ptr<const Plan> plan;
  Leaves leaves;
  std::vector<Allow> allow = {};
};

/// A reference whose limits are derived from the graph that `bind` gives for each call.
Reference graph_reference(const std::vector<std::string>& outputs,
                          const std::function<BoundGraph(const Call&)>& bind);

/// For one element of an output, the error that each step of the reference allows by itself. The
/// largest comes first.
std::vector<std::pair<std::string, double>> errors_by_step(const BoundGraph& graph, DType storage,
                                                           Bound bound, std::size_t output,
                                                           std::int64_t element);

}  // namespace kernelgate::reference
