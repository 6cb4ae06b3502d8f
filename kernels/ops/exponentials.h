// What softmax and cross_entropy gather of a row, and how the parts of a row are merged.
#pragma once

#include <cstdint>

#include "kernelgate/call.h"
#include "kernels/core/compensated.h"

namespace kernelgate {

/// In this unit, no sum of distances overflows.
template <class C>
inline constexpr C kDistanceUnit = 0x1p-40F;

template <class C>
struct Exponentials {
  /// Finite or +∞, so that a part of only −∞ adds nothing.
  C largest = std::numeric_limits<C>::lowest();
  /// Σ exp(x − largest).
  Compensated<C> sum = {};
  /// Σ (largest − x)·kDistanceUnit, and its number of terms. Only label smoothing needs these.
  Compensated<C> distances = {};
  C count = 0;

  /// The same from a shift that is no lower. The factor has twice C's precision, because a row
  /// whose values keep rising is moved many times.
  KERNELGATE_DEVICE Exponentials moved_to(C shift) const {
    if (shift == largest) return *this;
    const C rise = shift * kDistanceUnit<C> - largest * kDistanceUnit<C>;
    return {shift, sum * exp_of_negative(two_sum(largest, -shift)),
            distances + Compensated<C>{count > 0 ? count * rise : 0}, count};
  }

  friend KERNELGATE_DEVICE Exponentials operator+(Exponentials a, Exponentials b) {
    const C shift = a.largest > b.largest ? a.largest : b.largest;
    a = a.moved_to(shift);
    b = b.moved_to(shift);
    return {shift, a.sum + b.sum, a.distances + b.distances, a.count + b.count};
  }

  /// NaN for a row of only −∞.
  KERNELGATE_DEVICE C log_sum() const {
    return std::log(total().high) + total().low / total().high;
  }

  /// What softmax multiplies each exponential by, or what its logarithm subtracts.
  KERNELGATE_DEVICE C normalizer(bool is_log) const {
    return is_log ? log_sum() : 1 / total().high;
  }

 private:
  KERNELGATE_DEVICE Compensated<C> total() const {
    return sum.high > 0 ? two_sum(sum.high, sum.low)
                        : Compensated<C>{std::numeric_limits<C>::quiet_NaN()};
  }
};

/// cross_entropy's attributes.
template <class C>
struct Targets {
  std::int64_t classes;
  std::int64_t ignore_index;
  C smoothing;

  static Targets of(const Call& call) {
    return {call.input("logits").shape().extents().back(), call.integer("ignore_index"),
            static_cast<C>(call.real("label_smoothing"))};
  }

  /// Only then may the label be used as an index.
  KERNELGATE_DEVICE bool names_a_class(std::int64_t label) const {
    return label != ignore_index && label >= 0 && label < classes;
  }

  /// The loss, and each gradient, of a row whose label names no class.
  KERNELGATE_DEVICE C filling(std::int64_t label) const {
    return label == ignore_index ? 0 : std::numeric_limits<C>::quiet_NaN();
  }

  /// It is made in kDistanceUnit, where only the result can overflow.
  KERNELGATE_DEVICE C loss(const Exponentials<C>& row, C log_sum, C logit) const {
    constexpr C kUnit = kDistanceUnit<C>;
    const C own = std::fma(log_sum, kUnit, row.largest * kUnit - logit * kUnit);
    if (smoothing == 0) return own / kUnit;
    const C average = std::fma(log_sum, kUnit, rounded(row.distances) / static_cast<C>(classes));
    return std::fma(1 - smoothing, own, smoothing * average) / kUnit;
  }

  /// The target probability of each class, and what the label's class has beyond that.
  KERNELGATE_DEVICE C share() const { return smoothing / static_cast<C>(classes); }
  KERNELGATE_DEVICE C bonus() const { return 1 - smoothing; }
};

}  // namespace kernelgate
