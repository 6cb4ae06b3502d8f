// What softmax and cross_entropy share. In general a row takes two passes: its maximum, and then
// the exponentials. Most rows that are computed in f32 need only the second, without a shift.
#if defined(KERNELGATE_CPU_EXPONENTIALS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_EXPONENTIALS_INL_H
#undef KERNELGATE_CPU_EXPONENTIALS_INL_H
#else
#define KERNELGATE_CPU_EXPONENTIALS_INL_H
#endif

#include "kernels/cpu/math-inl.h"
#include "kernels/cpu/tables-inl.h"
#include "kernels/ops/exponentials.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

/// The largest of `least` and so many elements. With a NaN among them it is any value.
template <class T, class C = Compute<T>>
HWY_INLINE C largest_of(const T* x, std::int64_t count, C least) {
  const Vector<C> floor = splat(least);
  const auto largest = fold_over<C>(
      {0, count}, floor, [=](auto at) HWY_ATTR { return padded_with(floor, load(x, at), at); },
      [](Vector<C> a, Vector<C> b) HWY_ATTR { return hn::Max(a, b); });
  return hn::GetLane(hn::MaxOfLanes(Tag<C>(), largest));
}

/// Σ exp(x − largest). It calls visit(at, term) for each vector.
template <class T, class Visit, class C = Compute<T>>
HWY_INLINE WideVector<C> sum_exponentials(const T* x, std::int64_t count, C largest,
                                          const Visit& visit) {
  const Vector<C> shift = splat(largest);
  const auto add = [&](auto at, Vector<C>& sum) HWY_ATTR {
    const Vector<C> term = without_padding(exp_of_minus(shift - load(x, at)), at);
    visit(at, term);
    sum += term;
  };
  WideVector<C> total{};
  add_over<C>({0, count}, add, total);
  return total;
}

/// e^x·kScale, or infinity from about x = 44 on. A term that underflows is too small for any result
/// to hold, provided that the sum is at least 1.
struct RaisedExp {
  static constexpr double kScale = 0x1p40;
  static constexpr float kLargestSum = 0x1p125F;

  HWY_INLINE Vector<float> operator()(Vector<float> x) const {
    using V = Vector<float>;
    const V a = at_least(hn::Neg(x), constant<V>(-kRaisedBy * kLn2));
    const Pair<V> factors =
        factors_of_exp(a, constant<V>(kRounder<V> + kRaisedBy), kScale * kLowered);
    return factors.first * factors.second;
  }

  /// Whether a row's sum of them, and its reciprocal, are as good as those from its maximum.
  static bool serves(double sum) { return sum >= 1 && sum <= kLargestSum; }

  /// The reciprocal of each sum that serves, and 0 for the others.
  static HWY_INLINE Vector<float> inverse_if_serves(Vector<float> sums) {
    const Vector<float> one = splat(1.0F);
    return hn::IfThenElseZero(hn::And(sums >= one, sums <= splat(kLargestSum)), one / sums);
  }

  /// A guess at that from one element, which saves most other rows a wasted pass.
  static bool may_serve(float element) { return std::abs(element) < 32; }
};

/// The sum of a row's RaisedExp, or 0 if that is unlikely to serve. It calls visit(at, term).
template <class T, class Visit>
HWY_INLINE WideVector<float> sum_raised(const T* x, std::int64_t count, const Visit& visit) {
  const auto add = [&, raised = tabulated<T, RaisedExp>()](auto at, Vector<float>& sum) HWY_ATTR {
    const Vector<float> term = without_padding(raised(x, at), at);
    visit(at, term);
    sum += term;
  };
  WideVector<float> total{};
  if (RaisedExp::may_serve(static_cast<float>(widen(x[0]))))
    add_over<float>({0, count}, add, total);
  return total;
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
