#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "kernelgate/call.h"
#include "kernels/core/float_kernels.h"

namespace kernelgate {

template <class C>
struct LossScale {
  C scale;
  std::int32_t good_steps;
  std::int32_t bad_steps;
};

/// update_loss_scaling's attributes, and what they do to its state.
template <class C>
struct LossScaleRule {
  std::int64_t raise_after;
  std::int64_t lower_after;
  C raise_by;
  C lower_by;
  bool stopped;

  static LossScaleRule of(const Call& call) {
    return {call.integer("incr_every_n_steps"), call.integer("decr_every_n_nan_or_inf"),
            static_cast<C>(call.real("incr_ratio")), static_cast<C>(call.real("decr_ratio")),
            call.flag("stop_update")};
  }

  /// Being constexpr, it also runs on a GPU.
  constexpr LossScale<C> next(LossScale<C> now, bool found) const {
    if (stopped) return now;
    // 64 bits, so that a counter at the top of its range still reaches its interval.
    const std::int64_t steps = std::int64_t{found ? now.bad_steps : now.good_steps} + 1;
    if (steps < (found ? lower_after : raise_after)) {
      const auto count = static_cast<std::int32_t>(steps);
      return {now.scale, found ? 0 : count, found ? count : 0};
    }
    if (found) return {std::max(now.scale * lower_by, C{1}), 0, 0};
    const C raised = now.scale * raise_by;
    const bool is_finite = std::max(raised, -raised) <= std::numeric_limits<C>::max();
    return {is_finite ? raised : now.scale, 0, 0};
  }
};

/// Writes update_loss_scaling's three scalar outputs, for backends whose memory is the host's.
template <class C>
void step_loss_scale(const Call& call, bool found) {
  const LossScale<C> next = LossScaleRule<C>::of(call).next(
      {scalar_input<C>(call, "loss_scaling"), scalar_input<std::int32_t>(call, "good_steps"),
       scalar_input<std::int32_t>(call, "bad_steps")},
      found);
  *call.output("loss_scaling_out").data<C>() = next.scale;
  *call.output("good_steps_out").data<std::int32_t>() = next.good_steps;
  *call.output("bad_steps_out").data<std::int32_t>() = next.bad_steps;
}

}  // namespace kernelgate
