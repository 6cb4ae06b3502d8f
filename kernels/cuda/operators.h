// How the CUDA operators join a backend. Include it after the stream.h of one of the two builds.
#pragma once

#include <array>
#include <vector>

#include "kernelgate/context.h"

namespace KERNELGATE_CUDA {

/// The host's side of an operator in one type.
using Launcher = void (*)(Stream&, const Call&);

struct Entry {
  const Schema* schema;
  DType dtype;
  Launcher launch;
};
using Entries = std::vector<Entry>;

/// Adds an operator for float, double, Float16 and BFloat16, in that order.
inline void add_floats(Entries& entries, const Schema& schema,
                       const std::array<Launcher, 4>& launchers) {
  for (std::size_t index = 0; index < launchers.size(); ++index) {
    entries.push_back({&schema, kFloatTypes[index], launchers[index]});
  }
}

#define KERNELGATE_EACH(file) void add_##file(Entries& entries);
#include "lists/cuda_kernels.inc"
#undef KERNELGATE_EACH

inline void add_all_kernels(Backend& backend) {
  Entries entries;
#define KERNELGATE_EACH(file) add_##file(entries);
#include "lists/cuda_kernels.inc"
#undef KERNELGATE_EACH
  for (const Entry& entry : entries) {
    backend.add_kernel(*entry.schema, entry.dtype,
                       [launch = entry.launch](Context& context, const Call& call) {
                         Stream stream(context);
                         launch(stream, call);
                       });
  }
}

}  // namespace KERNELGATE_CUDA
