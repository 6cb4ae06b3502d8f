#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernelgate/call.h"

namespace kernelgate::verify {

/// Arguments by name. One that is not a list has one tensor.
using Tensors = std::map<std::string, std::vector<Tensor>, std::less<>>;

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
};

/// The switch that leaves this input on the host.
inline std::string on_host_switch(const InputSpec& input) {
  return std::string(input.name) + "_on_host";
}

/// Everything that defines one call, with its inputs on the host.
struct Problem {
  const Schema* schema = nullptr;
  Tensors inputs = {};
  std::map<std::string, Scalar, std::less<>> attributes = {};
  /// Optional outputs that the call does not ask for.
  std::set<std::string, std::less<>> left_out = {};
  Placement placement = {};
  /// Up to this many elements the reference runs in Boost.Multiprecision.
  std::int64_t precise_elements = 0;

  /// Sets a placement, or leaves an output out. Returns whether `name` is such a switch.
  bool apply_switch(std::string_view name);
  /// Those that have been applied.
  std::vector<std::string> switches() const;

  /// A call on these inputs, or on `others` in their place, with the given outputs.
  Call call() const;
  Call call(Tensors& outputs) const;
  Call call(const Tensors& others, Tensors& outputs) const;

  /// The elements of the main input, and the shape of its largest member.
  std::int64_t elements() const;
  Shape shape() const;

  /// Checks the inputs, and makes each output that the call produces.
  Tensors make_outputs(
      const std::function<Tensor(const OutputSpec&, std::size_t, const TensorType&)>& make) const;
  /// The same, in uninitialised host memory.
  Tensors make_outputs() const;
};

}  // namespace kernelgate::verify
