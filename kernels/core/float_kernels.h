#pragma once

#include <array>

#include "kernelgate/backend.h"
#include "kernelgate/call.h"

namespace kernelgate {

/// The compute type C of the storage type T.
template <class T>
using Compute = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// Adds an operator's kernels for float, double, Float16 and BFloat16, in that order.
inline void add_float_kernels(Backend& backend, const Schema& schema,
                              const std::array<void (*)(Context&, const Call&), 4>& kernels) {
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    backend.add_kernel(schema, kFloatTypes[index], kernels[index]);
  }
}

/// The one element of a scalar input on the host.
template <class T>
T scalar_input(const Call& call, std::string_view name) {
  return *call.input(name).data<T>();
}

/// Whether a bool input on the host is present and true. Any non-zero byte counts as true.
inline bool flag_input(const Call& call, std::string_view name) {
  return call.has_input(name) && scalar_input<std::uint8_t>(call, name) != 0;
}

}  // namespace kernelgate
