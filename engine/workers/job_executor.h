#pragma once

#include "engine/environment.h"
#include "engine/workers/job.h"
#include "engine/workers/worker.h"
#include "verify/execute/kernel_run.h"

namespace kernelgate::engine {

verify::Tensors read_inputs(const std::vector<InputFile>& inputs);

/// Does jobs, in a worker or, under --in-process, in the program itself. It alone loads plug-ins
/// and runs kernels.
class JobExecutor {
 public:
  /// `announce` gets the name of each backend before its code runs, and `plug-in PATH` before that
  /// is loaded. Throws Error.
  JobExecutor(KernelOptions options, const verify::Operators& operators, Registry registry,
              Announce announce);

  Reply perform(const Job& job) const;

 private:
  verify::CaseInputs inputs_of(const Job& job, Reply& reply) const;
  std::vector<verify::BackendUnderTest> backends_of(const Job& job) const;
  void check(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const;
  void save(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const;
  void explain(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const;
  void time(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const;
  void time_pair(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const;

  KernelOptions kernels_;
  const verify::Operators& operators_;
  Announce announce_;
  Registry registry_;
  verify::Tensors supplied_;
  verify::RunOptions options_;
  std::vector<verify::PluginInfo> plugins_;
};

}  // namespace kernelgate::engine
