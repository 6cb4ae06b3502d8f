#pragma once

#include <vector>

#include "kernelgate/registry.h"
#include "reports/model/results.h"

namespace kernelgate::bench {

/// The time of one `scale` of one f32 on `cpu`, reached in each of the ways that a caller has.
/// It goes with that kernel's timings, so there is none unless `timings` has one.
std::vector<reports::CallCost> measure_call_costs(const Registry& registry,
                                                  std::span<const reports::TimingResult> timings);

}  // namespace kernelgate::bench
