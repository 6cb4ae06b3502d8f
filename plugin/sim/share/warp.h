// Shuffles, votes and reductions within a warp.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>

#include "runtime.h"

constexpr int warpSize = 32;

namespace kernelgate::simulated {

/// `from` counts within the thread's group of `width` lanes. Outside it, the thread keeps its own.
template <class T>
T from_lane(unsigned lanes, T value, int from, int width) {
  T result;
  shuffle(lanes, from >= 0 && from < width ? lane() / width * width + from : lane(), &value,
          &result, sizeof(T));
  return result;
}

/// Combines the values of those of `lanes` that the block has, from the lowest lane up.
template <class T, class Combine>
T fold_lanes(unsigned lanes, T value, Combine combine) {
  unsigned rest = ballot(lanes, true);
  T result = from_lane(lanes, value, std::countr_zero(rest), warpSize);
  while ((rest &= rest - 1) != 0) {
    result = combine(result, from_lane(lanes, value, std::countr_zero(rest), warpSize));
  }
  return result;
}

/// The lanes of the thread's group, where the warp is cut into groups of `width`.
inline unsigned group_lanes(int width) {
  return ~0U >> (warpSize - width) << (lane() / width * width);
}

/// Each lane of a group gets the combination of its own value with those before it.
template <class T, class Combine>
T scan_group(T value, Combine combine, int width) {
  const int rank = lane() % width;
  for (int by = 1; by < width; by *= 2) {
    const T earlier = from_lane(group_lanes(width), value, rank - by, width);
    if (rank >= by) value = combine(earlier, value);
  }
  return value;
}

}  // namespace kernelgate::simulated

template <class T>
T __shfl_sync(unsigned lanes, T value, int from, int width = warpSize) {
  return kernelgate::simulated::from_lane(lanes, value, from & (width - 1), width);
}
template <class T>
T __shfl_down_sync(unsigned lanes, T value, int by, int width = warpSize) {
  return kernelgate::simulated::from_lane(lanes, value, kernelgate::simulated::lane() % width + by,
                                          width);
}
template <class T>
T __shfl_up_sync(unsigned lanes, T value, int by, int width = warpSize) {
  return kernelgate::simulated::from_lane(lanes, value, kernelgate::simulated::lane() % width - by,
                                          width);
}
template <class T>
T __shfl_xor_sync(unsigned lanes, T value, int by, int width = warpSize) {
  const int own = kernelgate::simulated::lane();
  // It may read an earlier group, but not a later one.
  const int from = (own ^ by) / width <= own / width ? own ^ by : own;
  return kernelgate::simulated::from_lane(lanes, value, from, warpSize);
}
inline void __syncwarp(unsigned lanes = ~0U) {
  __shfl_xor_sync(lanes, 0, 0);
}
inline unsigned __ballot_sync(unsigned lanes, int vote) {
  return kernelgate::simulated::ballot(lanes, vote != 0);
}
inline int __any_sync(unsigned lanes, int vote) {
  return __ballot_sync(lanes, vote) != 0;
}
inline int __all_sync(unsigned lanes, int vote) {
  return __ballot_sync(lanes, vote == 0) == 0;
}

template <class T>
unsigned __match_any_sync(unsigned lanes, T value) {
  unsigned alike = 0;
  for (unsigned rest = __ballot_sync(lanes, 1); rest != 0; rest &= rest - 1) {
    const int from = std::countr_zero(rest);
    const T other = __shfl_sync(lanes, value, from);
    if (__builtin_memcmp(&other, &value, sizeof(T)) == 0) alike |= 1U << from;
  }
  return alike;
}

template <std::integral T>
T __reduce_add_sync(unsigned lanes, T value) {
  return static_cast<T>(kernelgate::simulated::fold_lanes<unsigned>(lanes, value, std::plus()));
}
template <std::integral T>
T __reduce_min_sync(unsigned lanes, T value) {
  return kernelgate::simulated::fold_lanes(lanes, value, std::ranges::min);
}
template <std::integral T>
T __reduce_max_sync(unsigned lanes, T value) {
  return kernelgate::simulated::fold_lanes(lanes, value, std::ranges::max);
}
inline unsigned __reduce_and_sync(unsigned lanes, unsigned value) {
  return kernelgate::simulated::fold_lanes(lanes, value, std::bit_and());
}
inline unsigned __reduce_or_sync(unsigned lanes, unsigned value) {
  return kernelgate::simulated::fold_lanes(lanes, value, std::bit_or());
}
inline unsigned __reduce_xor_sync(unsigned lanes, unsigned value) {
  return kernelgate::simulated::fold_lanes(lanes, value, std::bit_xor());
}
