// Sums whose error does not grow with their length: a few terms are added in C, and those short
// sums in twice its precision. The order depends on the range alone, not on its alignment.
#if defined(KERNELGATE_CPU_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_SUMS_INL_H
#undef KERNELGATE_CPU_SUMS_INL_H
#else
#define KERNELGATE_CPU_SUMS_INL_H
#endif

#include <array>

#include "kernels/cpu/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

/// One running sum per lane of a Vector<C>, in twice its precision. `{}` makes it zero.
template <class C>
struct WideVector;

template <>
struct WideVector<float> {
  Vector<double> lower;
  Vector<double> upper;

#if HWY_TARGET == HWY_SCALAR
  HWY_INLINE void add(Vector<float> term) { lower += hn::PromoteTo(Tag<double>(), term); }
  HWY_INLINE Vector<float> rounded() const { return splat(static_cast<float>(hn::GetLane(lower))); }
#else
  using HalfTag = hn::Half<Tag<float>>;
  HWY_INLINE void add(Vector<float> term) {
    lower += hn::PromoteTo(Tag<double>(), hn::LowerHalf(HalfTag(), term));
    upper += hn::PromoteTo(Tag<double>(), hn::UpperHalf(HalfTag(), term));
  }
  HWY_INLINE Vector<float> rounded() const {
    return hn::Combine(Tag<float>(), hn::DemoteTo(HalfTag(), upper),
                       hn::DemoteTo(HalfTag(), lower));
  }
#endif
  HWY_INLINE void add(const WideVector& other) {
    lower += other.lower;
    upper += other.upper;
  }

  HWY_INLINE double total() const {
    return hn::GetLane(hn::SumOfLanes(Tag<double>(), lower + upper));
  }
};

template <>
struct WideVector<double> {
  Vector<double> high;
  /// The rounding errors of `high`. It means nothing once `high` is not finite.
  Vector<double> low;

  /// Knuth's two-sum: the error term is exact for finite values in any order of size.
  HWY_INLINE void add(Vector<double> term) {
    const Vector<double> sum = high + term;
    const Vector<double> added = sum - high;
    low += (high - (sum - added)) + (term - added);
    high = sum;
  }
  HWY_INLINE void add(const WideVector& other) {
    add(other.high);
    low += other.low;
  }
  HWY_INLINE Vector<double> correction() const {
    return hn::IfThenElseZero(hn::IsFinite(low), low);
  }
  HWY_INLINE Vector<double> rounded() const { return high + correction(); }
  HWY_INLINE long double total() const {
    double lanes[kLanes<double>];
    hn::StoreU(high, Tag<double>(), lanes);
    long double sum = hn::GetLane(hn::SumOfLanes(Tag<double>(), correction()));
    for (const double lane : lanes) {
      sum += lane;
    }
    return sum;
  }
};

/// Two sums that one pass over the data feeds.
template <class Value>
struct Pair {
  Value first;
  Value second;
};

HWY_INLINE Pair<long double> totals_of(const Pair<WideVector<double>>& sums) {
  return {sums.first.total(), sums.second.total()};
}

/// The two are interleaved, so that one reduction serves both.
HWY_INLINE Pair<double> totals_of(const Pair<WideVector<float>>& sums) {
  const Vector<double> first = sums.first.lower + sums.first.upper;
  const Vector<double> second = sums.second.lower + sums.second.upper;
#if HWY_TARGET <= HWY_AVX2
  const Tag<double> tag;
  const auto fold = [](auto vector) HWY_ATTR {
    const hn::Half<hn::DFromV<decltype(vector)>> half;
    return hn::LowerHalf(half, vector) + hn::UpperHalf(half, vector);
  };
  const auto half =
      fold(hn::InterleaveLower(tag, first, second) + hn::InterleaveUpper(tag, first, second));
#if HWY_TARGET <= HWY_AVX3
  const auto both = fold(half);
#else
  const auto both = half;
#endif
  return {hn::GetLane(both), hn::ExtractLane(both, 1)};
#else
  return {hn::GetLane(hn::SumOfLanes(Tag<double>(), first)),
          hn::GetLane(hn::SumOfLanes(Tag<double>(), second))};
#endif
}

/// Runs body(at, sums) over `range`, with kPairs pairs of sums; the body adds at most one term to
/// each. A term passes through at most five roundings in C: four in its chain, and one that joins
/// two chains.
template <class C, std::size_t kPairs, class Body>
HWY_INLINE HWY_FLATTEN std::array<Pair<WideVector<C>>, kPairs> lane_sums_over(Interval range,
                                                                              const Body& body) {
  constexpr std::int64_t kChain = 4;
  constexpr std::int64_t kStep = kLanes<C>;
  using Sums = std::array<Pair<Vector<C>>, kPairs>;
  std::array<Pair<WideVector<C>>, kPairs> totals{};
  std::int64_t index = range.begin;
  for (; index + 2 * kChain * kStep <= range.end; index += 2 * kChain * kStep) {
    Sums even{};
    Sums odd{};
    HWY_UNROLL(4)
    for (std::int64_t link = 0; link < kChain; ++link) {
      body(Whole{index + 2 * link * kStep, 2 * link * kStep}, even);
      body(Whole{index + (2 * link + 1) * kStep, (2 * link + 1) * kStep}, odd);
    }
    for (std::size_t pair = 0; pair < kPairs; ++pair) {
      totals[pair].first.add(even[pair].first + odd[pair].first);
      totals[pair].second.add(even[pair].second + odd[pair].second);
    }
  }
  while (index < range.end) {
    Sums sums{};
    const std::int64_t end = std::min(index + kChain * kStep, range.end);
    for (; index + kStep <= end; index += kStep) {
      body(Whole{index}, sums);
    }
    if (index < end) body(Part{index, end - index}, sums);
    index = end;
    for (std::size_t pair = 0; pair < kPairs; ++pair) {
      totals[pair].first.add(sums[pair].first);
      totals[pair].second.add(sums[pair].second);
    }
  }
  return totals;
}

/// The same, with the lanes added up.
template <class C, std::size_t kPairs, class Body>
HWY_INLINE std::array<Pair<Wide<C>>, kPairs> sum_pairs_over(Interval range, const Body& body) {
  const auto totals = lane_sums_over<C, kPairs>(range, body);
  std::array<Pair<Wide<C>>, kPairs> results;
  for (std::size_t pair = 0; pair < kPairs; ++pair) {
    results[pair] = totals_of(totals[pair]);
  }
  return results;
}

/// The same with one pair.
template <class C, class Body>
HWY_INLINE Pair<Wide<C>> sum_over(Interval range, const Body& body) {
  return sum_pairs_over<C, 1>(range, [&](auto at, auto& sums) HWY_ATTR { body(at, sums[0]); })[0];
}

/// The same with one sum.
template <class C, class Body>
HWY_INLINE Wide<C> total_over(Interval range, const Body& body) {
  const auto first = [&](auto at, auto& sums) HWY_ATTR { body(at, sums[0].first); };
  return lane_sums_over<C, 1>(range, first)[0].first.total();
}

/// Whether a sum of `count` squares, made in C, neither overflowed nor lost bits to underflow.
template <class C>
bool squares_in_range(Wide<C> sum, std::int64_t count) {
  // At this mean square, all that underflow can take is 1/256 of one rounding.
  constexpr Wide<C> kSmallest = 256 * Wide<C>{std::numeric_limits<C>::min()};
  return sum >= kSmallest * static_cast<Wide<C>>(count) &&
         sum <= std::numeric_limits<Wide<C>>::max();
}

/// Given `sum`, the squares of term(at) as summed in C, returns it or, if it left C's range, sums
/// them again scaled by a power of two.
template <class C, class Term>
Wide<C> mend_squares(Wide<C> sum, Interval range, Term term) {
  if (squares_in_range<C>(sum, range.size()) || std::isnan(sum)) return sum;
  // Large enough to make the smallest subnormal's square normal, and to keep the largest finite.
  const C step = std::is_same_v<C, float> ? C{0x1p90F} : static_cast<C>(0x1p600);
  const C factor = std::isinf(sum) ? 1 / step : step;
  const Vector<C> factors = splat(factor);
  const Wide<C> scaled = total_over<C>(range, [=](auto at, Vector<C>& own) HWY_ATTR {
    const Vector<C> value = term(at) * factors;
    own = fused(value, value, own);
  });
  return scaled / factor / factor;
}

/// Of a chunk of a long array, as the first of a pair.
template <class T, class C = Compute<T>>
Pair<Wide<C>> sum_squares(const T* x, Interval range) {
  const Wide<C> sum = total_over<C>(range, [=](auto at, Vector<C>& own) HWY_ATTR {
    prefetch_ahead(at, x);
    const Vector<C> value = load(x, at);
    own = fused(value, value, own);
  });
  return {mend_squares<C>(sum, range, [=](auto at) HWY_ATTR { return load(x, at); }), 0};
}

template <class C>
Pair<Wide<C>> add_up(const Pair<Wide<C>>* parts, std::int64_t count, std::int64_t stride) {
  Pair<WideSum<C>> totals;
  for (std::int64_t part = 0; part < count; ++part) {
    totals.first.add(parts[part * stride].first);
    totals.second.add(parts[part * stride].second);
  }
  return {totals.first.value(), totals.second.value()};
}

/// Elements per task of a whole-tensor norm: few enough to be in the cache for mend_squares.
inline constexpr std::int64_t kNormChunk = 8192;

/// Adds up the pairs of sums that work(range) gives for each chunk of [0, count), in their order.
template <class C, class Work>
Pair<Wide<C>> sum_chunks(Context& context, std::int64_t count, const Work& work) {
  const std::int64_t chunks = pieces_of(count, kNormChunk);
  auto* partial = std::get<0>(scratch<Pair<Wide<C>>>(context, chunks));
  parallel_tasks(context, chunks, count, [&](Interval own) {
    for (std::int64_t chunk = own.begin; chunk < own.end; ++chunk) {
      partial[chunk] = work(piece(chunk, kNormChunk, count));
    }
  });
  return add_up<C>(partial, chunks, 1);
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
