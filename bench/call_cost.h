#pragma once

#include <vector>

#include "kernelgate/registry.h"
#include "reports/results.h"

namespace kernelgate::bench {

/// The time of one `scale` of one f32 on `cpu`, reached in each of the ways that a caller has.
std::vector<reports::CallCost> measure_call_costs(const Registry& registry);

}  // namespace kernelgate::bench
