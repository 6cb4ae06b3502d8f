#pragma once

#include <array>
#include <vector>

#include "bench/probes.h"
#include "bench/sampler.h"

namespace kernelgate::bench {

/// What the memory and the arithmetic of a backend's device can do.
class Roofline {
 public:
  Roofline(const std::shared_ptr<const Backend>& backend, verify::Probe probe,
           std::int64_t working_set, int threads);

  /// Gives a timer for each way to move the bytes. The fastest is the roofline.
  std::vector<Timer> timers();
  /// The bytes that one call of a timer reads and writes.
  std::int64_t bytes_moved() const;
  /// On the host, a timer of multiply-adds in registers; and the operations that one call does.
  Timer arithmetic_timer(DType compute);
  double flops_done() const { return flops_done_; }
  /// Moves the bytes once, untimed, and waits.
  void run();

 private:
  verify::Probe probe_;
  RunProbe* run_probe_;
  Context context_;
  /// One for each way. Streamed stores would empty the cache for a way that shared their memory.
  std::array<Tensor, 2> memory_;
  double flops_done_ = 0;
};

}  // namespace kernelgate::bench
