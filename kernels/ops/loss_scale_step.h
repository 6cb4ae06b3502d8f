#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernelgate/call.h"
#include "kernels/core/float_kernels.h"

namespace kernelgate {

/// Writes update_loss_scaling's three scalar outputs, for backends whose memory is the host's.
template <class C>
void step_loss_scale(const Call& call, bool found) {
  C scale = scalar_input<C>(call, "loss_scaling");
  // 64 bits, so that a counter at the top of its range still reaches its interval.
  std::int64_t good = scalar_input<std::int32_t>(call, "good_steps");
  std::int64_t bad = scalar_input<std::int32_t>(call, "bad_steps");
  if (!call.flag("stop_update")) {
    good = found ? 0 : good + 1;
    bad = found ? bad + 1 : 0;
    if (bad >= call.integer("decr_every_n_nan_or_inf")) {
      scale = std::max(scale * static_cast<C>(call.real("decr_ratio")), C{1});
      bad = 0;
    }
    if (good >= call.integer("incr_every_n_steps")) {
      const C raised = scale * static_cast<C>(call.real("incr_ratio"));
      if (std::isfinite(raised)) scale = raised;
      good = 0;
    }
  }
  *call.output("loss_scaling_out").data<C>() = scale;
  *call.output("good_steps_out").data<std::int32_t>() = static_cast<std::int32_t>(good);
  *call.output("bad_steps_out").data<std::int32_t>() = static_cast<std::int32_t>(bad);
}

}  // namespace kernelgate
