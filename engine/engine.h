// Typed options in, results out. Nothing here prints a result. Each function throws Error for a bad
// request, and a run that is interrupted returns results that are not `complete`.
#pragma once

#include "engine/environment.h"
#include "verify/execute/kernel_run.h"

namespace kernelgate::engine {

/// Checks kernels, and shrinks and saves an example of each kind of failure.
reports::Results run_verify(const Options& options, const RunEnvironment& environment);

/// Judges the outputs that are stored in the case files.
reports::Results run_check(const Options& options, const RunEnvironment& environment);

/// Checks kernels, and times those that pass beside the roofline and their peers.
reports::Results run_bench(const Options& options, const RunEnvironment& environment);

struct KernelComparison {
  reports::Results results;
  /// The names of the two backends.
  std::string base;
  std::string head;
};

/// Checks two plug-ins or two named backends, BASE and HEAD, and times them against each other.
KernelComparison compare_kernels(const Options& options, const RunEnvironment& environment);

reports::Results compare_result_files(const std::string& base, const std::string& head,
                                      const Options& options, const RunEnvironment& environment);

/// The backend that stands for the precise reference in save_call.
inline constexpr std::string_view kReference = "reference";

/// Runs the one case file on one backend, and saves it with the outputs. Only a failure has a
/// message, and then nothing is saved.
reports::Judgement save_call(const Options& options, const std::string& path,
                             const RunEnvironment& environment);

struct KernelList {
  std::vector<const verify::Operator*> operators;
  /// For each operator, the selected types that its contract covers.
  std::vector<std::vector<DType>> dtypes;
  std::vector<verify::BackendUnderTest> backends;
};

KernelList list_kernels(const Options& options, const RunEnvironment& environment);

/// Writes the files that the options name. Show the results first, since a disk may be full.
void write_results(const reports::Results& results, const Options& options);

/// Throws Error if the run is inconclusive, interrupted or empty.
bool has_passed(const reports::Results& results);

/// Runs in a worker, and does its parent's jobs until the parent ends.
/// `load` adds a user's functions. The parent reports a crash or a hang in it.
void serve_jobs(RunEnvironment environment,
                const std::function<void(Options&, RunEnvironment&)>& load = {});

}  // namespace kernelgate::engine
