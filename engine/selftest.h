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

/// Runs the sweep on each result's kernel, and fills in the rest. The kernels of operators that the
/// options leave out are dropped. Throws verify::Interrupted, because half a run has no score.
std::vector<SelftestResult> score_selftests(std::vector<SelftestResult> results,
                                            const Options& options,
                                            const RunEnvironment& environment);

/// Scores the built-in operators' kernels, or those of them that `takes` chooses.
std::vector<SelftestResult> run_selftest(
    Options options, const RunEnvironment& environment,
    const std::function<bool(const verify::SelftestKernel&)>& takes = {});

/// Prints the tables and the totals, and returns whether every result is as it should be.
bool print_selftests(std::ostream& out, std::span<const SelftestResult> results);

}  // namespace kernelgate::engine
