#pragma once

#include <deque>

#include "bench/sampler.h"

namespace kernelgate::bench {

/// The time that this process's threads have been ready to run and without a core, all together.
/// It is 0 where Linux does not keep that count.
double seconds_waited_for_a_core();

/// Finds the samples in which a thread lost its core. One such thread holds up a whole team, and
/// then the kernel and the roofline both take one slice of the scheduler's, whatever their speed.
class DisturbanceLog {
 public:
  explicit DisturbanceLog(std::function<double()> waited = seconds_waited_for_a_core)
      : waited_(std::move(waited)) {}

  /// The result may not outlive this object.
  Timer watching(Timer timer);
  /// For each of the last `rounds` calls of every timer, whether none of them was disturbed.
  std::vector<bool> calm_rounds(std::size_t rounds) const;

 private:
  std::function<double()> waited_;
  /// For each timer, whether each of its calls was disturbed.
  std::deque<std::vector<bool>> calls_;
};

struct CalmSamples {
  std::vector<Samples> samples;
  /// If too few rounds were calm, `samples` are those of a disturbed attempt.
  bool disturbed = false;
};

/// sample_interleaved(), of timers that `log` watches, without the disturbed rounds. It samples up
/// to three times to get enough of the others.
CalmSamples sample_calmly(const std::string& name, std::span<const Timer> timers, double seconds,
                          const DisturbanceLog& log);

}  // namespace kernelgate::bench
