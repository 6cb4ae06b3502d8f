#pragma once

#include "bench/sampler.h"
#include "kernelgate/backend.h"

namespace kernelgate::bench {

/// A pool of threads spins for milliseconds after its work, on the cores that the next contender
/// needs. This lets it fall asleep first.
class IdleThreadBarrier {
 public:
  /// `owner` is the backend whose threads `timer` runs on; null for ours. The result may not
  /// outlive this object.
  Timer before(Timer timer, const Backend* owner);

 private:
  const Backend* last_ = nullptr;
};

}  // namespace kernelgate::bench
