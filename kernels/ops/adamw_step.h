#pragma once

#include "kernelgate/call.h"
#include "kernels/core/wide_float.h"

namespace kernelgate {

/// What all the elements of a step of adamw share. `Wide` has far more range than C.
template <class C, class Wide>
struct AdamwStep {
  C beta1;
  C beta2;
  C epsilon;
  C weight_decay;

  C rate = 0;
  C power1 = 0;
  C power2 = 0;
  C grad_scale = 0;
  /// (1 − beta)·grad_scale.
  C gain1 = 0;
  C gain2 = 0;
  /// m̂ / (√v̂ + epsilon) is m / (root_factor·√v + floor), so no corrected moment exists to overflow.
  /// The factor is NaN if C cannot hold them both.
  C root_factor = 0;
  C floor = 0;

  /// With the attributes alone.
  static AdamwStep of(const Call& call) {
    const auto real = [&call](const char* name) { return static_cast<C>(call.real(name)); };
    return {real("beta1"), real("beta2"), real("epsilon"), real("weight_decay")};
  }

  KERNELGATE_DEVICE void take_scalars(C learning_rate, C beta1_pow, C beta2_pow, C scale) {
    rate = learning_rate;
    power1 = beta1_pow;
    power2 = beta2_pow;
    grad_scale = scale;
    gain1 = (1 - beta1) * scale;
    gain2 = (1 - beta2) * scale;
    const Wide factor = (Wide(1) - power1) / square_root(Wide(1) - power2);
    const Wide term = (Wide(1) - power1) * epsilon;
    const bool both_fit = fits<C>(factor) && fits<C>(term);
    root_factor = both_fit ? static_cast<C>(factor) : std::numeric_limits<C>::quiet_NaN();
    floor = static_cast<C>(term);
  }

  /// The new weight, from the new moments and the old weight. It is a rare call.
  [[gnu::noinline]] friend KERNELGATE_DEVICE C wide_weight(AdamwStep step, C m, C v, C w) {
    const Wide divisor = square_root(v / (Wide(1) - step.power2)) + step.epsilon;
    return static_cast<C>(w * (Wide(1) - Wide(step.rate) * step.weight_decay) -
                          step.rate * (m / (Wide(1) - step.power1) / divisor));
  }
};

}  // namespace kernelgate
