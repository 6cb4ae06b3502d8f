// What is not finite in a graph's inputs, and what the reference makes of it.
#pragma once

#include "reference/graph/graph_reference.h"

namespace kernelgate::reference {

/// Whether some values hold a NaN, or an infinity.
struct NotFinite {
  template <class Number>
  void add(Number value) {
    if (std::isfinite(value)) return;
    has_nan = has_nan || std::isnan(value);
    has_infinity = has_infinity || std::isinf(value);
  }
  void add_all(std::span<const double> values);
  void add_all(const NotFinite& other);
  bool has_any() const { return has_nan || has_infinity; }

  bool has_nan = false;
  bool has_infinity = false;
};

struct Divergence {
  /// Reads the parts of the inputs that `schedule` does, or without one all of them.
  explicit Divergence(const CallGraph& graph, const Schedule* schedule = nullptr);

  template <class Real>
  void add(const Schedule& schedule, const Evaluation<Real>& evaluation) {
    has_masked = has_masked || evaluation.has_masked;
    for (std::size_t output = 0; output < schedule.outputs.size() && inputs.has_any(); ++output) {
      const Array<Real>& values = evaluation.outputs[output].at(Bound::standard);
      for (const Bounded<Real>& x : std::span(&values[values.layout.offset], values.length())) {
        outputs[schedule.outputs[output].output].add(x.near());
      }
    }
  }

  /// Whether a kernel may spread what is not finite in the inputs further than the reference does.
  /// It may only where the reference shows the divergence too.
  bool may_spread_in(std::size_t output) const;

  NotFinite inputs;
  std::vector<NotFinite> outputs;
  bool has_masked = false;
};

}  // namespace kernelgate::reference
