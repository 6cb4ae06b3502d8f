#include "engine/environment.h"

#include <ostream>

#include "kernelgate/cuda_sim.h"
#include "kernelgate/eigen.h"
#include "kernels/cuda/backend.h"
#include "verify/selftest/selftest_kernel.h"

namespace kernelgate::engine {

void RunEnvironment::note(const std::string& line) const {
  if (notes != nullptr) *notes << line << '\n';
}

Registry make_registry(const KernelOptions& options, const RunEnvironment& environment) {
  Registry registry;
  for (const auto& op : environment.operators) {
    registry.add_operator(*op->schema);
  }
  XpuOptions xpu = options.xpu;
  xpu.seed = options.seed;
  registry.add_backend(make_cpu_backend(options.simd));
  registry.add_backend(make_backend_on_current_gpu());
  registry.add_backend(make_cuda_sim_backend(options.seed));
  registry.add_backend(make_xpu_backend(xpu));
  registry.add_backend(make_eigen_backend());
  if (options.with_selftests) {
    for (const verify::SelftestKernel& kernel : selftest_kernels(environment.operators)) {
      registry.add_backend(kernel.backend);
    }
  }
  for (const auto& backend : environment.backends) {
    registry.add_backend(backend);
  }
  return registry;
}

}  // namespace kernelgate::engine
