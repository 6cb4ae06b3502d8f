#pragma once

#include "cli/job.h"
#include "cli/request.h"
#include "verify/attempt.h"
#include "verify/workers/worker.h"

namespace kernelgate::cli {

/// The tensors of --input.
verify::Tensors read_inputs(const Request& request);

/// Does jobs, in a worker or, under --in-process, in the program itself. It alone loads plug-ins
/// and runs kernels.
class Workshop {
 public:
  /// `announce` gets the name of each backend before its code runs, and `plug-in PATH` before that
  /// is loaded. Throws Error.
  Workshop(const Request& request, Registry registry, verify::Announce announce);

  Reply perform(const Job& job) const;

 private:
  verify::Problem problem_of(const Job& job, Reply& reply) const;
  std::vector<verify::Contender> contenders_of(const Job& job) const;
  void check(const Job& job, const verify::Problem& problem, Reply& reply) const;
  void save(const Job& job, const verify::Problem& problem, Reply& reply) const;
  void time(const Job& job, const verify::Problem& problem, Reply& reply) const;
  void duel(const Job& job, const verify::Problem& problem, Reply& reply) const;

  const Request& request_;
  verify::Announce announce_;
  Registry registry_;
  verify::Tensors supplied_;
  verify::RunOptions options_;
  std::vector<verify::PluginOffer> plugins_;
};

}  // namespace kernelgate::cli
