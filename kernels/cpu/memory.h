// Where CPU kernels write: their outputs, and their scratch arrays.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>

#include "kernelgate/context.h"

namespace kernelgate::cpu {

inline constexpr std::int64_t kCacheLine = 64;

template <class T>
struct Output {
  T* data = nullptr;
  /// Whether whole, aligned vectors are written past the caches.
  bool streamed = false;

  Output operator+(std::int64_t offset) const { return {data + offset, streamed}; }
};

/// Whether outputs that are written together are too large for the caches.
inline bool are_large(const Context& context, std::span<const Tensor> outputs) {
  std::int64_t bytes = 0;
  for (const Tensor& output : outputs) {
    bytes += output.bytes();
  }
  return bytes >= context.options().streaming_bytes;
}

/// Streams a large output, unless it replaces `input`, whose lines are in the cache by then.
template <class T>
Output<T> output_to(const Context& context, const Tensor& tensor, const void* input = nullptr) {
  return {tensor.data<T>(), are_large(context, {&tensor, 1}) && tensor.data() != input};
}

/// How many elements lie between `pointer` and the start of a cache line at or after it.
template <class T>
std::int64_t elements_to_line(const T* pointer) {
  return static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(pointer) % kCacheLine /
                                   sizeof(T));
}

/// Asks for the line of element `index`, which need not lie within the array. It goes to L2, which
/// can wait for many more lines than L1, and leaves L1 to the work in hand.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* data, std::int64_t index) {
  const auto address = reinterpret_cast<std::uintptr_t>(data) + index * sizeof(T);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), /*rw=*/0, /*locality=*/2);
}

/// The distance between two threads' arrays of `count` elements. A core's prefetcher runs on past
/// the end of its own, and would keep taking the lines of a neighbour's.
template <class Element>
constexpr std::int64_t spaced(std::int64_t count) {
  constexpr std::int64_t kGap = 8192;
  return count + kGap / std::int64_t{sizeof(Element)};
}

/// Uninitialised arrays of the given lengths in the context's workspace, each on its own lines.
template <class... Elements, class... Counts>
std::tuple<Elements*...> scratch(Context& context, Counts... counts) {
  std::int64_t bytes = 0;
  const auto reserve = [&bytes](std::int64_t size) {
    const std::int64_t start = bytes;
    bytes += (size + kCacheLine - 1) / kCacheLine * kCacheLine;
    return start;
  };
  const std::array starts{reserve(counts * static_cast<std::int64_t>(sizeof(Elements)))...};
  auto* base = static_cast<std::byte*>(context.workspace(bytes));
  std::size_t next = 0;
  return {reinterpret_cast<Elements*>(base + starts[next++])...};
}

}  // namespace kernelgate::cpu
