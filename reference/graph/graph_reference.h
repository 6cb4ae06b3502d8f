#pragma once

#include "reference/graph/evaluate.h"
#include "reference/reference.h"

namespace kernelgate::reference {

/// Whether `strict` fails a miss in an element whose steps come to the edge of C's range.
enum class Edges : std::uint8_t { judged, advisory };

/// A graph, with all that it takes to evaluate it for one call.
struct BoundGraph {
  std::shared_ptr<const Plan> plan;
  Leaves leaves;
  std::vector<Allow> allow = {};
  Edges edges = Edges::judged;
};

/// `Real` is Precise, Extended or double.
template <class Real>
void expect_outputs(const BoundGraph& graph, DType storage, Expectations& expectations);

/// A reference whose limits are derived from the graph that `bind` gives for each call.
Reference graph_reference(const std::vector<std::string>& outputs,
                          const std::function<BoundGraph(const Call&)>& bind);

/// For one element of an output, the error that each step of the reference allows by itself. The
/// largest comes first.
std::vector<std::pair<std::string, double>> errors_by_step(const BoundGraph& graph, DType storage,
                                                           Bound bound, std::size_t output,
                                                           std::int64_t element);

}  // namespace kernelgate::reference
