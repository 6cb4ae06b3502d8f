#pragma once

#include <functional>

#include "cli/request.h"
#include "kernelgate/registry.h"

namespace kernelgate::cli {

/// The library's registry with the backends that only the harness has.
Registry make_harness_registry(const Request& request);

/// What a command runs its kernels with.
struct Means {
  /// This program, to start as a worker. If it is empty, kernels run in this process.
  std::string worker;
  std::function<Registry(const Request&)> make_registry = make_harness_registry;
  /// Turns the arguments of `verify` that repeat a case into what the user should type. Without it,
  /// that is this program's command line.
  std::function<std::string(const std::vector<std::string>&)> spell_replay = {};
};

}  // namespace kernelgate::cli
