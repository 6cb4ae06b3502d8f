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

/// One running sum per lane of a Vector<C>, in twice its precision. It starts at zero.
template <class C>
struct WideVector;

template <>
struct WideVector<float> {
  Vector<double> lower = hn::Zero(Tag<double>());
  Vector<double> upper = hn::Zero(Tag<double>());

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
  Vector<double> high = hn::Zero(Tag<double>());
  /// The rounding errors of `high`. It means nothing once `high` is not finite.
  Vector<double> low = hn::Zero(Tag<double>());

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

/// Runs body(at, sums...) over `range`, with a Vector<C> for each of `totals`, to which the body
/// adds at most one term. A term passes through at most five roundings in C: four in its chain, and
/// one that joins two chains. The totals are separate objects, or GCC would keep them in memory.
template <class C, class Body, class... Totals>
HWY_INLINE HWY_FLATTEN void add_over(Interval range, const Body& body, Totals&... totals) {
  constexpr std::int64_t kChain = 4;
  constexpr std::int64_t kStep = kLanes<C>;
  // Adding to −0 changes nothing, so the compiler leaves it out.
  const auto start = [](auto& /*total*/) HWY_ATTR { return splat(C{-0.0}); };
  std::int64_t index = range.begin;
  const auto two_chains = [&](auto... even) HWY_ATTR {
    [&](auto... odd) HWY_ATTR {
      HWY_UNROLL(4)
      for (std::int64_t link = 0; link < kChain; ++link) {
        body(Whole{index + 2 * link * kStep, 2 * link * kStep}, even...);
        body(Whole{index + (2 * link + 1) * kStep, (2 * link + 1) * kStep}, odd...);
      }
      (totals.add(even + odd), ...);
    }(start(totals)...);
    index += 2 * kChain * kStep;
  };
  const auto whole_chain = [&](auto... sums) HWY_ATTR {
    HWY_UNROLL(4)
    for (std::int64_t link = 0; link < kChain; ++link) {
      body(Whole{index + link * kStep, link * kStep}, sums...);
    }
    (totals.add(sums), ...);
    index += kChain * kStep;
  };
  const auto short_chain = [&](auto... sums) HWY_ATTR {
    HWY_UNROLL(1)
    for (; index + kStep <= range.end; index += kStep) {
      body(Whole{index}, sums...);
    }
    if (index < range.end) body(Part{index, range.end - index}, sums...);
    (totals.add(sums), ...);
  };
  while (index + 2 * kChain * kStep <= range.end) {
    two_chains(start(totals)...);
  }
  if (index + kChain * kStep <= range.end) whole_chain(start(totals)...);
  if (index < range.end) short_chain(start(totals)...);
}

/// The total of the one sum that body(at, sum) adds to.
template <class C, class Body>
HWY_INLINE Wide<C> total_over(Interval range, const Body& body) {
  WideVector<C> total{};
  add_over<C>(range, body, total);
  return total.total();
}

/// The same for body(at, pair of sums).
template <class C, class Body>
HWY_INLINE Pair<Wide<C>> sum_over(Interval range, const Body& body) {
  WideVector<C> first{};
  WideVector<C> second{};
  const auto on_pair = [&](auto at, Vector<C>& a, Vector<C>& b) HWY_ATTR {
    Pair<Vector<C>&> sums{a, b};
    body(at, sums);
  };
  add_over<C>(range, on_pair, first, second);
  return {first.total(), second.total()};
}

/// Whether a sum of `count` squares, made in C, neither overflowed nor lost bits to underflow.
template <class C>
bool squares_in_range(Wide<C> sum, std::int64_t count) {
  // At this mean square, all that underflow can take is 1/256 of one rounding.
  constexpr Wide<C> kSmallest = 256 * Wide<C>{std::numeric_limits<C>::min()};
  // Without a branch, so that a loop of these is vectorised.
  return (sum >= kSmallest * static_cast<Wide<C>>(count)) &
         (sum <= std::numeric_limits<Wide<C>>::max());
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

/// Of a chunk of a long array, as the first of a pair. It is read in eight runs side by side, which
/// memory serves up to half again as fast as one.
template <class T, class C = Compute<T>>
Pair<Wide<C>> sum_squares(const T* x, Interval range) {
  constexpr std::int64_t kRuns = 8;
  const std::int64_t run = range.size() / (kRuns * kLanes<C>)*kLanes<C>;
  const auto add_square = [x](auto at, Vector<C>& sum) HWY_ATTR {
    const Vector<C> value = load(x, at);
    sum = fused(value, value, sum);
  };
  WideVector<C> total{};
  for (std::int64_t index = range.begin; index < range.begin + run; index += kLanes<C>) {
    Pair<Vector<C>> chains{splat(C{0}), splat(C{0})};
    HWY_UNROLL(4)
    for (std::int64_t link = 0; link < kRuns; link += 2) {
      add_square(Whole{index + link * run}, chains.first);
      add_square(Whole{index + (link + 1) * run}, chains.second);
    }
    total.add(chains.first + chains.second);
  }
  add_over<C>({range.begin + kRuns * run, range.end}, add_square, total);
  return {mend_squares<C>(total.total(), range, [=](auto at) HWY_ATTR { return load(x, at); }), 0};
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
inline constexpr std::int64_t kNormChunk = 32768;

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
