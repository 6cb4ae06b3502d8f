#pragma once

#include "reference/graph/evaluate.h"
#include "reference/reference.h"

namespace kernelgate::reference {

/// Whether `strict` fails a miss in an element whose steps come to the edge of C's range.
enum class Edges : std::uint8_t { judged, advisory };

/// A graph, with all that it takes to evaluate it for one call.
struct CallGraph {
  std::shared_ptr<const Plan> plan;
  Leaves leaves;
  std::vector<Allow> allow = {};
  Edges edges = Edges::judged;
  /// Which member of a list each of its outputs is.
  std::size_t member = 0;
  /// Whether a NaN or an infinity in an input excuses a kernel only in the tiles that read it.
  /// A user's reference makes no such promise.
  bool are_tiles_independent = false;
};

/// Calls `visit` on each graph of a call. A later one may read the given outputs of an earlier one.
using GraphsOfCall =
    std::function<void(const Call&, const std::function<void(const CallGraph&)>& visit)>;

/// A reference whose limits are derived from its graphs.
Reference graph_reference(const GraphsOfCall& graphs);

/// What that reference does for one graph of a large call.
void expect_in_double(const CallGraph& graph, DType storage, Expectations& expectations);

/// The most memory that the reference takes, beyond the call's tensors.
double bytes_to_evaluate(const Plan& plan, DType storage);

/// For one element of an output, the error that each step of the reference allows by itself, where
/// that is not 0.
std::vector<std::pair<std::string, double>> errors_by_step(const CallGraph& graph, DType storage,
                                                           Bound bound, std::size_t output,
                                                           const Extents& element);

}  // namespace kernelgate::reference
