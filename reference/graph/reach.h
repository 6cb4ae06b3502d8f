// What the tracer asks of a graph, where the reference's Python reads one of its values.
#pragma once

#include "reference/graph/graph_reference.h"

namespace kernelgate::reference {

/// Both are in f64.
struct ValuesWithReach {
  Tensor values;
  /// How far from each a sound kernel's value may lie. It is infinite if that is not known.
  Tensor reach;
};

/// For each of the graph's outputs, by name. Unless it `may_sample`, a reach is the worst case.
std::map<std::string, ValuesWithReach, std::less<>> values_with_reach(const CallGraph& graph,
                                                                      DType storage,
                                                                      bool may_sample);

}  // namespace kernelgate::reference
