#pragma once

#include <cfenv>

#include "kernelgate/backend.h"
#include "kernelgate/plugin.h"

namespace kernelgate::verify {

struct PluginFunction {
  KgStatus (*run)(const KgCall*);
  /// What loading the library made of the floating-point environment. Its users will get the same:
  /// fast-math sets flush-to-zero so.
  std::fenv_t environment;
  /// Whether its host memory stands for a GPU's.
  bool simulated;
};

/// A kernel that hands its call across the C interface, and throws unless the status is KG_OK.
Kernel plugin_kernel(const Schema& schema, const PluginFunction& function);

}  // namespace kernelgate::verify
