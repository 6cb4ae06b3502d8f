#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "kernelgate/call.h"
#include "reference/expectations.h"

namespace kernelgate::reference {

/// Reads a checked call's host tensors, and says what its outputs should be. It reads an output
/// only if that is `given`, and never lets one change a value before saying what it should be.
using Formula = std::function<void(const Call&, Expectations&)>;

struct Reference {
  /// The outputs whose values, as the kernel stored them, are inputs to the formula.
  std::vector<std::string> given = {};
  /// Those among them that a kernel draws at random.
  std::vector<std::string> random = {};
  /// The formula in Precise, which is the authority; then in Extended and in double.
  std::array<Formula, 3> instances;
  /// Whether its limits are derived from a graph, and not by hand.
  bool is_graph = false;

  const Formula& precise() const { return instances[0]; }
  template <class Real>
  const Formula& in() const {
    return std::is_same_v<Real, Precise> ? precise()
                                         : instances[std::is_same_v<Real, double> ? 2 : 1];
  }
  /// For large cases: at least 11 bits more precise than the compute type, and far wider in range.
  const Formula& fast(DType dtype) const { return instances[dtype == DType::f64 ? 1 : 2]; }
};

/// Fills the outputs of `into`, which are allocated on the host, with the values that `formula`
/// gives for `call`, each rounded once. Returns the chance of a 1 in the output that it draws, if
/// any.
double write_outputs(const Call& call, const Formula& formula, const Call& into);
/// The same, into the call's own outputs.
void write_outputs(const Call& call, const Formula& formula);

}  // namespace kernelgate::reference
