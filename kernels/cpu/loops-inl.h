// Element-wise loops. A body takes a Whole or a Part, so that heads and tails need no code of
// their own and give the same bits as the middle.
#if defined(KERNELGATE_CPU_LOOPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_LOOPS_INL_H
#undef KERNELGATE_CPU_LOOPS_INL_H
#else
#define KERNELGATE_CPU_LOOPS_INL_H
#endif

#include "kernels/cpu/parallel.h"
#include "kernels/cpu/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

/// Calls body(at) over `range`, with the lanes of a Vector<C>.
template <class C, class Body>
HWY_INLINE HWY_FLATTEN void for_each_vector(Interval range, const Body& body) {
  std::int64_t index = range.begin;
  HWY_UNROLL(2)
  for (; index + kLanes<C> <= range.end; index += kLanes<C>) {
    body(Whole{index});
  }
  if (index < range.end) body(Part{index, range.end - index});
}

/// Combines `start` and value(at) over `range` in any order, in several chains at once.
template <class C, class V, class Value, class Combine>
HWY_INLINE HWY_FLATTEN V fold_over(Interval range, V start, const Value& value,
                                   const Combine& combine) {
  constexpr std::int64_t kStep = kLanes<C>;
  std::int64_t index = range.begin;
  for (; index + 4 * kStep <= range.end; index += 4 * kStep) {
    const auto two = [&](std::int64_t first) HWY_ATTR {
      return combine(value(Whole{index + first, first}),
                     value(Whole{index + first + kStep, first + kStep}));
    };
    start = combine(start, combine(two(0), two(2 * kStep)));
  }
  for_each_vector<C>({index, range.end},
                     [&](auto at) HWY_ATTR { start = combine(start, value(at)); });
  return start;
}

/// Vectors in one turn of store_each: they fill a cache line even when rounded to 16 bits.
inline constexpr std::size_t kPerTurn = HWY_TARGET <= HWY_AVX2 ? 4 : 2;

/// Stores values(at), an array with a vector for each output, over `range`. Any of several outputs
/// may be null. The vectors are placed so that a long run of the first output can be streamed.
template <class Values, class First, class... Others>
HWY_INLINE HWY_FLATTEN void store_each(Interval range, const Values& values, Output<First> first,
                                       Output<Others>... others) {
  using V = typename std::invoke_result_t<Values, Whole>::value_type;
  constexpr std::int64_t kStep = kLanes<hn::TFromV<V>>;
  constexpr std::int64_t kTurn = kPerTurn * kStep;
  const auto for_outputs = [=](const auto& write) HWY_ATTR {
    std::size_t which = 0;
    const auto visit = [&](auto output) HWY_ATTR {
      if (sizeof...(Others) == 0 || output.data != nullptr) write(output, which);
      ++which;
    };
    visit(first);
    (visit(others), ...);
  };
  const auto store_one = [&](auto at) HWY_ATTR {
    const auto vectors = values(at);
    for_outputs([&]<class T>(Output<T> output, std::size_t which)
                    HWY_ATTR { store<T>({output.data}, at, vectors[which]); });
  };

  constexpr std::int64_t kWorthAligning = 256;
  std::int64_t index = range.begin;
  if (first.streamed && range.size() >= kWorthAligning) {
    const std::int64_t aligned = index + elements_to_line(first.data + index);
    for (; index < aligned; index += kStep) {
      store_one(Part{index, std::min(kStep, aligned - index)});
    }
    index = aligned;
  }
  for (; index + kTurn <= range.end; index += kTurn) {
    std::array<V, kPerTurn> turn[1 + sizeof...(Others)];
    HWY_UNROLL(4)
    for (std::int64_t next = 0; next < std::int64_t{kPerTurn}; ++next) {
      const auto vectors = values(Whole{index + next * kStep, next * kStep});
      for (std::size_t which = 0; which < vectors.size(); ++which) {
        turn[which][next] = vectors[which];
      }
    }
    for_outputs([&](auto output, std::size_t which)
                    HWY_ATTR { store_all(output, index, turn[which]); });
  }
  HWY_UNROLL(1)
  for (; index + kStep <= range.end; index += kStep) {
    store_one(Whole{index});
  }
  if (index < range.end) store_one(Part{index, range.end - index});
}

/// y = value(at) over `range`.
template <class T, class Value>
HWY_INLINE HWY_FLATTEN void generate(Output<T> y, Interval range, const Value& value) {
  store_each(range, [&](auto at) HWY_ATTR { return std::array{value(at)}; }, y);
}

/// y = function(x) over `range`, on vectors of the compute type.
template <class T, class Function>
void transform(const T* x, Output<T> y, Interval range, Function function) {
  generate(y, range, [=](auto at) HWY_ATTR { return function(load(x, at)); });
}

template <class T>
Output<std::uint8_t> bytes_of(Output<T> output) {
  return {reinterpret_cast<std::uint8_t*>(output.data), output.streamed};
}

template <class T>
Interval byte_range(Interval range) {
  return {range.begin * std::int64_t{sizeof(T)}, range.end * std::int64_t{sizeof(T)}};
}

/// Copies bit for bit. In place it touches no memory.
template <class T>
void copy(const T* x, Output<T> y, Interval range) {
  if (x == y.data) return;
  const auto* from = reinterpret_cast<const std::uint8_t*>(x);
  if (kLanes<std::uint8_t> == 1) {
    std::memcpy(y.data + range.begin, x + range.begin, range.size() * sizeof(T));
    return;
  }
  generate(bytes_of(y), byte_range<T>(range),
           [=](auto at) HWY_ATTR { return load_lanes(Tag<std::uint8_t>(), from, at); });
}

/// store_each for two outputs. Lines that are streamed to both in turn take
/// up to twice as long as runs of them do, so the second's run waits in the cache.
template <class Values, class T>
HWY_INLINE void store_both(Interval range, const Values& values, Output<T> first,
                           Output<T> second) {
  constexpr std::int64_t kRun = 2048;
  alignas(kCacheLine) std::array<T, kRun> held;
  for (std::int64_t start = range.begin; start < range.end; start += kRun) {
    const Interval run{0, std::min(kRun, range.end - start)};
    const auto in_run = [=](auto at) HWY_ATTR {
      at.index += start;
      return values(at);
    };
    const auto at_start = [start](Output<T> output) {
      return output.data != nullptr ? output + start : output;
    };
    store_each(run, in_run, at_start(first),
               second.streamed ? Output<T>{held.data()} : at_start(second));
    if (second.streamed) copy(held.data(), second + start, run);
  }
}

/// Copies a tensor on all threads.
template <class T>
void copy(const Context& context, const Tensor& x, const Tensor& y) {
  if (x.data() == y.data()) return;
  parallel_elements(context, x.elements(),
                    [&](Interval range) { copy(x.data<T>(), output_to<T>(context, y), range); });
}

template <class T>
void fill_with_zeros(Output<T> y, Interval range) {
  generate(bytes_of(y), byte_range<T>(range),
           [](auto /*at*/) HWY_ATTR { return hn::Zero(Tag<std::uint8_t>()); });
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
