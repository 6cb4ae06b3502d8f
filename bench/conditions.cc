#include "bench/conditions.h"

#include "kernels/cuda/backend.h"
#include "verify/execute/external_backend.h"

namespace kernelgate::bench {
namespace {

/// Below this, much of a working set can stay in the caches between calls.
constexpr std::int64_t kCacheable = std::int64_t{64} << 20;

/// Over twice the L2 of any GPU. Reading it leaves no dirty line for the timed call to write back.
constexpr std::int64_t kEvictingBytes = std::int64_t{256} << 20;

}  // namespace

std::shared_ptr<const Backend> backend_for_probes(const std::shared_ptr<const Backend>& timed) {
  if (const auto* external = dynamic_cast<const verify::ExternalBackend*>(timed.get())) {
    if (auto probing = std::dynamic_pointer_cast<const ProbingBackend>(external->owner()))
      return probing;
  }
  return timed->traits().device == Device::cuda ? make_backend_on_current_gpu()
                                                : make_cpu_backend();
}

Conditions::Conditions(const std::shared_ptr<const Backend>& backend, std::int64_t working_set,
                       const TimingOptions& options)
    : fits_in_cache_(working_set < kCacheable) {
  if (backend->traits().device == Device::host || options.warm_cache) return;
  evictor_.emplace(backend_for_probes(backend), verify::Probe::read, kEvictingBytes,
                   options.run.threads);
}

Timer Conditions::applied_to(const Timer& timer) {
  return [this, timer] {
    if (evictor_) {
      evictor_->run();
    } else if (fits_in_cache_) {
      timer();
    }
    return timer();
  };
}

}  // namespace kernelgate::bench
