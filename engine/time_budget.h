// Which cases to run, and in which order, when there may not be time for all.
#pragma once

#include <queue>

#include "engine/sharding.h"

namespace kernelgate::engine {

/// The next case is the one that adds the most coverage per second. A case's features
/// are its type, data, options and classes of size, and each is worth less the more often it has
/// run. Its time is predicted from the cases that have run, since an interpreted kernel takes a
/// thousand times as long as a compiled one.
class TimeBudget {
 public:
  /// The cases must outlive it.
  TimeBudget(std::span<const Planned> cases, double seconds);

  /// The position of the next case, once `spent` seconds have gone. Nothing if no other fits.
  /// The first few fit any budget, unless they are larger than the very first.
  std::optional<std::size_t> next(double spent);
  /// Records the time of a case that the kernel computed. Do not call it for a declined one.
  void record(std::size_t position, double seconds);

 private:
  struct Sample {
    const Planned* planned;
    double seconds;
  };
  struct Candidate {
    const Planned* planned;
    /// Each feature's position in `runs_`, and its weight.
    std::vector<std::pair<std::size_t, double>> features = {};
    bool is_taken = false;
    /// The shortest time that any of its operator's first `samples_seen` samples predicts.
    double expected_seconds = 0;
    double seconds_of_sample = 0;
    std::size_t samples_seen = 0;
  };

  void update_expectation(Candidate& candidate);
  double priority_of(std::size_t position);
  void rank_all();
  bool fits(const Candidate& candidate, double left) const;
  std::optional<std::size_t> best_that_fits(double left);
  std::optional<std::size_t> least_doubtful() const;

  double seconds_;
  std::vector<Candidate> candidates_;
  /// The positions of those that run whatever the budget: the first, and in each type one that can
  /// carry a pass.
  std::vector<std::size_t> required_;
  /// How often each feature has been taken.
  std::vector<int> runs_;
  std::map<std::string, std::vector<Sample>> samples_;
  /// A priority, which may be stale, and a negated position, so that a tie goes to the earlier.
  std::priority_queue<std::pair<double, std::ptrdiff_t>> queue_;
  std::size_t taken_ = 0;
  std::size_t next_ranking_ = 0;
  bool is_over_ = false;
};

/// Whether each case is in the smaller set for Triton's interpreter. It is the choice of a
/// TimeBudget whose clock is a model of that interpreter, so it is the same on every machine.
std::vector<bool> cases_for_an_interpreter(std::span<const Planned> cases);

}  // namespace kernelgate::engine
