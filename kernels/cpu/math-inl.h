// kernels/math on Highway's vectors.
#if defined(KERNELGATE_CPU_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_MATH_INL_H
#undef KERNELGATE_CPU_MATH_INL_H
#else
#define KERNELGATE_CPU_MATH_INL_H
#endif

#include "kernels/cpu/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

#undef KERNELGATE_LANEWISE
#define KERNELGATE_LANEWISE HWY_INLINE

template <class V>
using Lane = hn::TFromV<V>;

template <class V>
HWY_INLINE V filled(Lane<V> value) {
  return splat(value);
}

template <class V>
HWY_INLINE V root(V x) {
  return hn::Sqrt(x);
}

template <class V>
HWY_INLINE V magnitude(V x) {
  return hn::Abs(x);
}

// If either operand is NaN, x86 gives the second.
template <class V>
HWY_INLINE V at_least(V x, V low) {
  return HWY_TARGET <= HWY_AVX2 ? hn::Max(low, x) : hn::IfThenElse(x < low, low, x);
}

template <class V>
HWY_INLINE V at_most(V x, V high) {
  return HWY_TARGET <= HWY_AVX2 ? hn::Min(high, x) : hn::IfThenElse(high < x, high, x);
}

template <class V>
HWY_INLINE V if_negative(V test, V yes, V no) {
  return hn::IfThenElse(test < hn::Zero(hn::DFromV<V>()), yes, no);
}

template <class V>
HWY_INLINE V as_exponent(V x) {
  const hn::DFromV<V> tag;
  const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(tag)>(), x);
  return hn::BitCast(tag, hn::ShiftLeft<std::numeric_limits<Lane<V>>::digits - 1>(bits));
}

#include "kernels/math/lanewise-inl.h"

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
