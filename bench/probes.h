// Loops that move bytes and compute nothing. Each probe has two ways to do so, and the faster one
// counts. `memory` is whole pages of i64; a copy goes from its second half to its first.
#pragma once

#include "kernelgate/context.h"
#include "verify/model/probe.h"

namespace kernelgate {

using RunProbe = void(Context& context, verify::Probe probe, const Tensor& memory, bool second_way);

namespace bench {

/// A device whose probes are not this project's kernels. Each has one way.
class ProbingBackend : public Backend {
 public:
  using Backend::Backend;
  virtual void run_probe(verify::Probe probe, const Tensor& memory) const = 0;
};

}  // namespace bench

namespace cpu {
RunProbe run_probe;
/// The other roofline: multiply-adds that touch no memory. Returns the operations that it did.
double run_multiply_adds(const Context& context, DType compute);
}  // namespace cpu
namespace cuda {
RunProbe run_probe;
}
/// For the tests, which check that the GPU's probes move all their bytes.
namespace cuda_sim {
RunProbe run_probe;
}

}  // namespace kernelgate
