// Our own kernels, with one made slower. SLOWED names it and the factor: `scale f32 1.1`.
#include <kernelgate/plugin.h>

#include <chrono>
#include <sstream>
#include <vector>

#include "plugin/dlpack_types.h"

/// plugin/own_kernels.cc, compiled with this name for its entry.
extern "C" const KgPlugin* own_kernels();

namespace {

struct Slowed {
  std::string op;
  std::string dtype;
  double factor = 1;

  Slowed() {
    const char* words = getenv("SLOWED");
    std::istringstream(words != nullptr ? words : "") >> op >> dtype >> factor;
  }
};

KgStatus run_slowly(const KgCall* call) {
  using Clock = std::chrono::steady_clock;
  static const Slowed slowed;
  const auto start = Clock::now();
  const KgStatus status = own_kernels()->kernels[0].run(call);
  if (slowed.op == call->op && slowed.dtype == name_of(kernelgate::from_dlpack(call->dtype))) {
    const auto end = start + slowed.factor * (Clock::now() - start);
    while (Clock::now() < end) {
    }
  }
  return status;
}

}  // namespace

const KgPlugin* kernelgate_plugin() {
  static KgPlugin plugin = *own_kernels();
  static std::vector<KgKernel> kernels(plugin.kernels, plugin.kernels + plugin.kernel_count);
  for (KgKernel& kernel : kernels) {
    kernel.run = run_slowly;
  }
  plugin.kernels = kernels.data();
  return &plugin;
}
