#pragma once

#include "reference/numbers/real.h"
#include "reference/rules/error_model.h"

namespace kernelgate::reference {

/// An exact value, and how far a sound kernel's may lie from it. An infinite error means that
/// nothing is known.
template <class Real>
class Bounded {
 public:
  Bounded() = default;
  /// An error that is NaN, as 0·∞ gives, counts as infinite.
  Bounded(const Real& exact, Magnitude<Real> error = 0, bool is_at_edge = false)
      : value(exact),
        signed_error_(std::copysign(error < kUnknown ? error : kUnknown, is_at_edge ? -1 : 1)) {}

  Magnitude<Real> error() const { return std::abs(signed_error_); }
  Magnitude<Real> near() const { return approximate(value); }
  Magnitude<Real> size() const { return std::abs(near()); }
  bool is_finite() const { return std::isfinite(near()); }
  bool is_exact_zero() const { return signed_error_ == 0 && near() == 0; }

  /// Whether sound kernels differ on it. A finite value is at an edge if some step before it came
  /// to the edge of its type's range, an infinity if it is no copy, and a NaN if it may be dropped.
  bool is_at_edge() const { return std::signbit(signed_error_); }
  /// Whether it is finite, has a known error, and is at no edge. This test fits in vectors.
  bool is_ordinary() const { return std::copysign(1 + 0 * (size() + error()), signed_error_) > 0; }
  void set_ordinary(const Real& exact, Magnitude<Real> error) {
    value = exact;
    signed_error_ = error;
  }
  /// What a result inherits. A finite result of an infinity, such as exp(−∞), is judged.
  bool passes_edge() const { return is_at_edge() && is_finite(); }
  /// Whether it is a NaN that every sound kernel has too: one that was given, and has come here
  /// by steps that cannot drop it.
  bool is_kept_nan() const { return !is_at_edge() && std::isnan(near()); }
  /// This result, with its NaN kept if `is_kept`.
  Bounded keeping_nan(bool is_kept) const {
    return is_kept && std::isnan(near()) ? Bounded(value) : *this;
  }
  /// A kernel may skip the work that such a factor cancels, as causal attention does.
  bool may_be_zero() const { return is_finite() && size() <= error(); }
  /// So low that overflow to −∞ changes nothing for an exponential or a maximum.
  bool is_masked() const { return near() + error() < -0x1p13; }

  static constexpr Magnitude<Real> kUnknown = std::numeric_limits<Magnitude<Real>>::infinity();

  Real value;

 private:
  /// The sign is is_at_edge(), so that an element is just two numbers.
  Magnitude<Real> signed_error_;
};

}  // namespace kernelgate::reference
