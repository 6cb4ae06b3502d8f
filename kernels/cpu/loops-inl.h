// Element-wise loops. A body takes a Whole or a Part, so that heads and tails need no code of
// their own and give the same bits as the middle.
#if defined(KERNELGATE_CPU_LOOPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_LOOPS_INL_H
#undef KERNELGATE_CPU_LOOPS_INL_H
#else
#define KERNELGATE_CPU_LOOPS_INL_H
#endif

#include "kernels/cpu/lanes-inl.h"
#include "kernels/cpu/parallel.h"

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

/// The same, with the vectors placed so that a long run of stores to `output` can be streamed.
template <class C, class T, class Body>
HWY_INLINE HWY_FLATTEN void for_each_vector(Interval range, Output<T> output, const Body& body) {
  constexpr std::int64_t kWorthAligning = 256;
  if (output.streamed && range.size() >= kWorthAligning) {
    const std::int64_t aligned = range.begin + elements_to_line(output.data + range.begin);
    for (; range.begin < aligned; range.begin += kLanes<C>) {
      body(Part{range.begin, std::min(kLanes<C>, aligned - range.begin)});
    }
    range.begin = aligned;
  }
  for_each_vector<C>(range, body);
}

/// y = function(x) over `range`, on vectors of the compute type.
template <class T, class Function>
void transform(const T* x, Output<T> y, Interval range, Function function) {
  for_each_vector<Compute<T>>(range, y,
                              [=](auto at) HWY_ATTR { store(y, at, function(load(x, at))); });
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
  const Output<std::uint8_t> to = bytes_of(y);
  if (kLanes<std::uint8_t> == 1) {
    std::memcpy(y.data + range.begin, x + range.begin, range.size() * sizeof(T));
    return;
  }
  for_each_vector<std::uint8_t>(byte_range<T>(range), to, [=](auto at) HWY_ATTR {
    store_lanes(to, at, load_lanes(Tag<std::uint8_t>(), from, at));
  });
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
  const Output<std::uint8_t> to = bytes_of(y);
  for_each_vector<std::uint8_t>(byte_range<T>(range), to, [=](auto at) HWY_ATTR {
    store_lanes(to, at, hn::Zero(Tag<std::uint8_t>()));
  });
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
