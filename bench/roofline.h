#pragma once

#include <vector>

#include "bench/probes.h"
#include "bench/sampler.h"

namespace kernelgate::bench {

/// What the memory of a backend's device can do.
class Roofline {
 public:
  Roofline(const std::shared_ptr<const Backend>& backend, verify::Probe probe,
           std::int64_t working_set, int threads);

  /// One for each way to move the bytes. The fastest is the roofline.
  std::vector<Timer> timers();
  /// The bytes that one call of a timer reads and writes.
  std::int64_t bytes_moved() const;
  /// Moves them once, untimed, and waits.
  void run();

 private:
  verify::Probe probe_;
  RunProbe* run_probe_;
  Context context_;
  Tensor memory_;
};

}  // namespace kernelgate::bench
