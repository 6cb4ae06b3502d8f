#pragma once

#include <optional>

#include "bench/roofline.h"
#include "verify/execute/kernel_run.h"

namespace kernelgate::bench {

struct TimingOptions {
  verify::RunOptions run;
  /// Whether a GPU's L2 is left as the last call left it. The CPU's caches always are.
  bool warm_cache = false;
};

/// The backend whose probes serve that one's device.
std::shared_ptr<const Backend> backend_for_probes(const std::shared_ptr<const Backend>& timed);

/// Puts the caches in one state before each timed call, so that no one's time depends on who ran
/// before.
class Conditions {
 public:
  Conditions(const std::shared_ptr<const Backend>& backend, std::int64_t working_set,
             const TimingOptions& options);

  bool is_cold() const { return evictor_.has_value(); }
  /// The result may not outlive this object.
  Timer applied_to(const Timer& timer);

 private:
  bool fits_in_cache_;
  std::optional<Roofline> evictor_;
};

}  // namespace kernelgate::bench
