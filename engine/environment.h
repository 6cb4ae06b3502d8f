#pragma once

#include <functional>
#include <iosfwd>

#include "engine/options.h"
#include "kernelgate/registry.h"
#include "verify/builtin_operators.h"

namespace kernelgate::engine {

/// What the program or the Python package provides for a run, apart from its options.
struct RunEnvironment {
  verify::Operators operators = verify::builtin_operators();
  /// Backends to add to the built-in ones.
  std::vector<std::shared_ptr<const Backend>> backends = {};
  /// A program that calls serve_jobs, with the same operators and backends, when it is started
  /// with `worker_words`, which by default are `program` and kWorkerFlag. If it is empty, kernels
  /// run in this process.
  std::string worker = {};
  std::vector<std::string> worker_words = {};

  /// The program's name as the user typed it. It starts the command that repeats a case.
  std::string program = "kernelgate";
  /// If set, it replaces that command: it turns the options that verify one case again into what
  /// the user should type. With two backends, they compare those again.
  std::function<std::string(const Options&)> spell_replay = {};

  /// Receives remarks to the user and whatever kernels print. If it is null, they are dropped.
  std::ostream* notes = nullptr;
  /// For the progress bar; null unless a person is watching.
  std::ostream* terminal = nullptr;
  /// Without a terminal, this receives an occasional line of progress during a long sweep.
  std::ostream* log = nullptr;

  void note(const std::string& line) const;
};

inline constexpr std::string_view kWorkerFlag = "--worker";

/// The environment's operators and every backend, without the plug-ins.
Registry make_registry(const KernelOptions& options, const RunEnvironment& environment);

}  // namespace kernelgate::engine
