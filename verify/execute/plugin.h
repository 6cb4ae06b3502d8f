#pragma once

#include <string>
#include <vector>

#include "kernelgate/registry.h"

namespace kernelgate::verify {

/// What a plug-in offers. With this, a process can plan a run and never load the library.
struct PluginInfo {
  enum class Target : std::uint8_t { host, cuda, simulator };

  /// That of its backend, which differs from all others in the registry.
  std::string name;
  std::string path;
  Target target = Target::host;
  std::vector<std::pair<std::string, DType>> kernels = {};
};

/// `name`, or with a number after it if it is taken, as it is by another build of one library.
/// Throws Error unless it can stand in a command line and a file's name.
std::string free_name(const std::string& name, const Registry& registry);

/// Loads a library for good, and adds its backend. A CUDA one has the memory of backend `cuda`.
/// Throws Error, naming the file and the cause.
PluginInfo load_plugin(const std::string& path, Registry& registry);

/// Adds a backend that answers questions as the plug-in's does, but whose kernels cannot run.
void add_plugin_proxy(const PluginInfo& info, Registry& registry);

}  // namespace kernelgate::verify
