// The two passes that softmax and cross_entropy share.
#if defined(KERNELGATE_CPU_EXPONENTIALS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_EXPONENTIALS_INL_H
#undef KERNELGATE_CPU_EXPONENTIALS_INL_H
#else
#define KERNELGATE_CPU_EXPONENTIALS_INL_H
#endif

#include "kernels/cpu/math-inl.h"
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

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
