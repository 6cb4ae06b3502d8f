#pragma once

#include <vector>

#include "bench/sampler.h"
#include "kernelgate/context.h"
#include "verify/recipe.h"

namespace kernelgate::bench {

/// What host memory can do: loops that move bytes and compute nothing, on the CPU's widest vectors.
class Roofline {
 public:
  Roofline(verify::Probe probe, std::int64_t working_set, int threads);

  /// One for each way to move the bytes: plain and streaming stores. The fastest is the roofline.
  std::vector<Timer> timers();
  /// The bytes that one call of a timer reads and writes.
  std::int64_t bytes_moved() const;

 private:
  verify::Probe probe_;
  Context context_;
  Tensor memory_;
};

}  // namespace kernelgate::bench
