#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "verify/model/layout.h"
#include "verify/model/operator.h"

namespace kernelgate::verify {

/// How a call's tensors are laid out in the backend's memory. No result may depend on it.
struct Placement {
  /// Each output is the buffer of the input that it replaces.
  bool in_place = false;
  /// Each tensor has its element's alignment and no more.
  bool misaligned = false;
  /// Outputs of any size take the path for those beyond the cache.
  bool streamed = false;
  /// Inputs that stay on the host, with the outputs that replace them.
  std::set<std::string, std::less<>> on_host = {};
  /// The inputs that are views, for a backend that takes those.
  std::map<std::string, Layout, std::less<>> layouts = {};
};

/// How a framework's function is called. No result may depend on it.
struct Manner {
  /// As for inference: nothing is recorded for a gradient.
  bool without_autograd = false;
  /// Other calls start after the forward pass, and end before the results are read.
  bool overlapping_calls = false;
  /// The backward pass runs twice on what one forward pass has saved.
  bool backward_twice = false;
  /// The inputs that need no gradient in this call, though the operator has one for them.
  std::set<std::string, std::less<>> frozen = {};

  bool operator==(const Manner&) const = default;
};

/// Enough to go round a small ring of buffers.
inline constexpr int kCallsThatOverlap = 9;

/// A switch for each manner that the operator's sweep tries in a case of its own.
std::vector<std::string> manner_switches(const Operator& op);

/// The inputs whose gradients autograd takes, if the operator is defined with a backward pass.
std::vector<std::string> differentiated_inputs(const Operator& op);

/// The switch that leaves this input on the host.
inline std::string on_host_switch(const InputSpec& input) {
  return std::string(input.name) + "_on_host";
}

/// Everything that defines one call, with its inputs on the host.
struct CaseInputs {
  const Operator* op = nullptr;
  Tensors tensors = {};
  std::map<std::string, Scalar, std::less<>> attributes = {};
  /// Optional outputs that the call does not ask for.
  std::set<std::string, std::less<>> left_out = {};
  Placement placement = {};
  Manner manner = {};
  /// Whether the inputs are independent and of mean zero, which a defined operator's limit uses.
  bool is_data_random = false;
  /// Whether they are generated so that roundings repeat, or at the edge of a type's range.
  bool is_data_patterned = false;
  /// Up to this many operations the reference runs in Boost.Multiprecision.
  double precise_operations = 0;
  /// It owns `op`, if that came with a case file.
  std::shared_ptr<const Operator> embedded_op = {};

  const Schema& schema() const { return *op->schema; }

  /// Sets a placement, a manner or a kind of data, or leaves an output out. Returns whether `name`
  /// is such a switch.
  bool apply_switch(std::string_view name);
  /// Those that have been applied.
  std::vector<std::string> switches() const;

  /// A call on these inputs, or on `others` in their place, with the given outputs.
  Call call() const;
  Call call(Tensors& outputs) const;
  Call call(const Tensors& others, Tensors& outputs) const;

  /// Throws ArgumentError unless the inputs meet the operator's contract.
  void check_inputs() const;

  // These two need inputs that do.
  Shape shape() const { return op->dimensions->shape_of(call()); }
  Cost cost() const;

  /// Checks the inputs, and makes each output that the call produces.
  Tensors make_outputs(
      const std::function<Tensor(const OutputSpec&, std::size_t, const TensorType&)>& make) const;
  /// The same, in uninitialised host memory.
  Tensors make_outputs() const;
  /// The same, with the fast reference's values, each rounded once.
  Tensors reference_outputs() const;
};

}  // namespace kernelgate::verify
