// A row's mean and variance. A pass sums the distances from a centre, and their squares. That is
// accurate only if the centre is within σ/4 of the mean, or is the mean rounded to C, so the pass
// is repeated from a better centre until one of these holds. The first centre is 0: most
// activations need one pass, rows with a large mean two or three.
#if defined(KERNELGATE_CPU_ROW_STATISTICS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_ROW_STATISTICS_INL_H
#undef KERNELGATE_CPU_ROW_STATISTICS_INL_H
#else
#define KERNELGATE_CPU_ROW_STATISTICS_INL_H
#endif

#include <optional>

#include "kernels/cpu/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

/// A row's mean is centre + shift: the first is a value of C, and the second is small beside σ.
template <class C>
struct Statistics {
  C centre;
  Wide<C> shift;
  Wide<C> variance;

  /// From the sums of distances and of their squares. `share` is 1 over the width.
  static Statistics about(C centre, Pair<Wide<C>> sums, Wide<C> share) {
    const Wide<C> shift = sums.first * share;
    return {centre, shift, sums.second * share - shift * shift};
  }

  bool is_centred() const { return 16 * shift * shift <= variance; }
};

/// The first pass, which adds the values and their squares. It calls ask(at) for each vector.
template <class T, class Ask, class C = Compute<T>>
HWY_INLINE void add_about_zero(const T* x, std::int64_t width, Ask ask, WideVector<C>& values,
                               WideVector<C>& squares) {
  const auto add = [=](auto at, Vector<C>& sum, Vector<C>& square) HWY_ATTR {
    ask(at);
    const Vector<C> value = load(x, at);
    sum += value;
    square = fused(value, value, square);
  };
  add_over<C>({0, width}, add, values, squares);
}

template <class T, class C = Compute<T>>
HWY_NOINLINE bool all_equal(const T* x, std::int64_t width, C value) {
  const auto distance = sum_over<C>({0, width}, [=](auto at, auto& sums) HWY_ATTR {
    sums.first += hn::Abs(without_padding(load(x, at) - splat(value), at));
  });
  return distance.first == 0;
}

/// Goes on from the first pass's `sums`. Gives nothing if the row holds a NaN or an infinity, or
/// its squares leave the range of C.
template <class T, class C = Compute<T>>
HWY_NOINLINE std::optional<Statistics<C>> measure(const T* x, std::int64_t width,
                                                  Pair<Wide<C>> sums) {
  // Each pass gains about 20 bits of the mean, so three reach its nearest value of C.
  constexpr int kMostPasses = 4;
  const Wide<C> share = Wide<C>{1} / static_cast<Wide<C>>(width);
  C centre = 0;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    if (!squares_in_range<C>(sums.second, width)) {
      if (sums.second == 0 && all_equal(x, width, centre)) return Statistics<C>{centre, 0, 0};
      break;
    }
    const auto found = Statistics<C>::about(centre, sums, share);
    const auto nearest = static_cast<C>(centre + found.shift);
    if (found.is_centred() || nearest == centre) return found;
    centre = nearest;
    sums = sum_over<C>({0, width}, [=](auto at, auto& own) HWY_ATTR {
      const Vector<C> distance = without_padding(load(x, at) - splat(centre), at);
      own.first += distance;
      own.second = fused(distance, distance, own.second);
    });
  }
  return std::nullopt;
}

/// For any row, an element at a time in the wide type.
template <class T, class C = Compute<T>>
HWY_NOINLINE Statistics<C> measure_wide(const T* x, std::int64_t width) {
  const auto average = [=](auto term) {
    WideSum<C> sum;
    for (std::int64_t column = 0; column < width; ++column) {
      sum.add(term(widen(x[column])));
    }
    return sum.value() / static_cast<Wide<C>>(width);
  };
  const auto centre = static_cast<C>(average([](Wide<C> value) { return value; }));
  const Wide<C> shift = average([=](Wide<C> value) { return value - centre; });
  const auto distance = [=](Wide<C> value) { return (value - centre) - shift; };
  return {centre, shift, average([=](Wide<C> value) { return distance(value) * distance(value); })};
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
