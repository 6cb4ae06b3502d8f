#pragma once

#include "engine/environment.h"
#include "verify/selftest/selftest_kernel.h"

namespace kernelgate::engine {

/// What the gate and the usual test have made of a planted fault or a sound variant.
struct SelftestResult {
  verify::SelftestKernel kernel;
  reports::LevelReached reaches = reports::LevelReached::strict;
  bool fails_usual_test = false;
  /// The case that set `reaches`, and what caught it there.
  std::string id = {};
  std::string check = {};

  bool is_as_it_should_be() const {
    return kernel.is_fault ? reaches == kernel.reaches : reaches >= kernel.reaches;
  }
};

/// Throws verify::Interrupted, since a part of it has no score. `takes` may choose among the
/// kernels.
std::vector<SelftestResult> run_selftest(
    Options options, const RunEnvironment& environment,
    const std::function<bool(const verify::SelftestKernel&)>& takes = {});

}  // namespace kernelgate::engine
