// The cases of one verify run, and the running of them.
#pragma once

#include <limits>

#include "engine/sharding.h"

namespace kernelgate::engine {

struct Plan {
  std::vector<Planned> cases;
  /// How many of its cases fit in memory at once.
  double most_at_once = std::numeric_limits<double>::infinity();

  void add(Planned planned, double times_that_it_fits) {
    cases.push_back(std::move(planned));
    most_at_once = std::min(most_at_once, times_that_it_fits);
  }
};

/// Gives each case its reply, unless the run is interrupted. Those that lack time are skipped.
void carry_out(Session& session, Plan& plan, std::span<const verify::BackendUnderTest> backends);

}  // namespace kernelgate::engine
