#pragma once

#include "kernels/core/wide_float.h"

namespace kernelgate {

/// lamb's u as a function of m1', m2' and w. Both bias corrections are folded into the divisor, so
/// that no corrected moment exists to overflow.
template <class C, class Wide>
class LambDirection {
 public:
  KERNELGATE_DEVICE LambDirection(C power1, C power2, C epsilon, C weight_decay)
      : power1_(power1), power2_(power2), epsilon_(epsilon), weight_decay_(weight_decay) {
    const Wide root_factor = correction(power1) / square_root(correction(power2));
    const Wide floor = correction(power1) * epsilon;
    const bool both_fit = fits<C>(root_factor) && fits<C>(floor);
    root_factor_ = both_fit ? static_cast<C>(root_factor) : std::numeric_limits<C>::quiet_NaN();
    floor_ = static_cast<C>(floor);
  }

  /// For one C, or a vector of them. Not finite wherever only wide_u can tell.
  template <class Values>
  KERNELGATE_DEVICE Values operator()(const Values& m1, const Values& m2, const Values& w) const {
    using std::fma;
    using std::sqrt;
    return fma(w, weight_decay_, m1 / fma(sqrt(m2), root_factor_, floor_));
  }

  /// A rare call. It takes a copy, since an address would move the caller's out of its registers.
  [[gnu::noinline]] friend KERNELGATE_DEVICE Wide wide_u(LambDirection of, C m1, C m2, C w) {
    const Wide divisor = square_root(m2 / correction(of.power2_)) + of.epsilon_;
    return m1 / correction(of.power1_) / divisor + Wide(of.weight_decay_) * w;
  }

 private:
  KERNELGATE_DEVICE static Wide correction(C power) { return Wide(1) - power; }

  C power1_;
  C power2_;
  C epsilon_;
  C weight_decay_;
  C root_factor_;
  C floor_;
};

}  // namespace kernelgate
