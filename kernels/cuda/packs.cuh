// A pack is the neighbouring elements that one thread takes at a time: 128 bits of a call's widest
// array. Which thread takes which pack never depends on an address, so alignment changes no bit.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "kernels/core/float_kernels.h"
#include "kernels/cuda/pointer.cuh"

namespace KERNELGATE_CUDA {

template <class T, std::size_t N>
using Pack = std::array<T, N>;

template <class T>
inline constexpr int kLanes = 16 / sizeof(T);

/// The place of a full pack in aligned arrays, which moves as a vector.
template <int N>
struct Whole {
  static constexpr int kSize = N;
  std::int64_t index;

  /// The pack that starts at `index` in an array that ends at `end`.
  static constexpr Whole at(std::int64_t index, std::int64_t /*end*/) { return {index}; }
  constexpr bool has(int /*lane*/) const { return true; }
};

/// The place of any pack, which moves an element at a time. Lanes past the end load as zero.
template <int N>
struct Part {
  static constexpr int kSize = N;
  std::int64_t index;
  int count;

  static constexpr Part at(std::int64_t index, std::int64_t end) {
    return {index, end - index < N ? static_cast<int>(end - index) : N};
  }
  constexpr bool has(int lane) const { return lane < count; }
};

/// The type that moves so many bytes in the fewest instructions.
template <std::size_t kBytes>
using Vector = std::conditional_t<
    kBytes == 2, std::uint16_t,
    std::conditional_t<kBytes == 4, std::uint32_t,
                       std::conditional_t<kBytes == 8, uint2, std::array<uint4, kBytes / 16>>>>;

/// Whether packs of N elements can be Whole in all these arrays. A null one does not object.
template <int N, class... T>
__host__ __device__ bool aligned(Pointer<T>... arrays) {
  return (
      ... &&
      (reinterpret_cast<std::uintptr_t>(arrays.address()) % alignof(Vector<N * sizeof(T)>) == 0));
}

template <class T, int N>
__device__ Pack<T, N> load(Pointer<const T> array, Whole<N> at) {
  return std::bit_cast<Pack<T, N>>(
      (array + at.index).template as<const Vector<N * sizeof(T)>>().read());
}
template <class T, int N>
__device__ Pack<T, N> load(Pointer<const T> array, Part<N> at) {
  Pack<T, N> pack;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    pack[lane] = at.has(lane) ? array.read(at.index + lane) : T{};
  }
  return pack;
}

/// The pack of function(lane).
template <int N, class Function>
__device__ auto by_lane(const Function& function) {
  Pack<decltype(function(0)), N> pack;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    pack[lane] = function(lane);
  }
  return pack;
}

/// Exact.
__device__ inline float widen(Float16 value) {
  return __half2float(std::bit_cast<__half_raw>(value));
}
__device__ inline float widen(BFloat16 value) {
  return __bfloat162float(std::bit_cast<__nv_bfloat16_raw>(value));
}
template <class T>
__device__ T widen(T value) {
  return value;
}

template <class T, std::size_t N>
__device__ auto widened(const Pack<T, N>& pack) {
  return by_lane<N>([&](int lane) { return widen(pack[lane]); });
}

/// Rounds to nearest even. A value that is already a T stays as it is.
template <class T, class From>
__device__ T narrow(From value) {
  if constexpr (std::is_same_v<T, From>) {
    return value;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return std::bit_cast<T>(static_cast<__half_raw>(__float2half_rn(static_cast<float>(value))));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return std::bit_cast<T>(
        static_cast<__nv_bfloat16_raw>(__float2bfloat16_rn(static_cast<float>(value))));
  } else {
    return static_cast<T>(value);
  }
}

/// Stores value(lane), rounded to T, in each lane of a pack.
template <class T, int N, class Value>
__device__ void store(Pointer<T> array, Whole<N> at, const Value& value) {
  using Bits = Vector<N * sizeof(T)>;
  const auto pack = by_lane<N>([&](int lane) { return narrow<T>(value(lane)); });
  (array + at.index).template as<Bits>().write(0, std::bit_cast<Bits>(pack));
}
template <class T, int N, class Value>
__device__ void store(Pointer<T> array, Part<N> at, const Value& value) {
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    if (at.has(lane)) array.write(at.index + lane, narrow<T>(value(lane)));
  }
}

/// A per-column input such as layer_norm's `scale`: in T, in C, or absent and all `fallback`.
template <class T, class C = Compute<T>>
struct PerColumn {
  Pointer<const T> narrow_values;
  Pointer<const C> values;
  C fallback;

  static PerColumn of(const Call& call, std::string_view name, C fallback) {
    if (call.has_input(name) && call.input(name).dtype() != dtype_of<C>()) {
      return {input<T>(call, name), {}, fallback};
    }
    return {{}, input<C>(call, name), fallback};
  }

  bool is_aligned() const { return aligned<kLanes<T>>(narrow_values, values); }

  template <class At>
  __device__ Pack<C, At::kSize> operator[](At at) const {
    if (values) return load(values, at);
    if constexpr (!std::is_same_v<T, C>) {
      if (narrow_values) {
        const auto pack = load(narrow_values, at);
        return by_lane<At::kSize>([&](int lane) { return widen(pack[lane]); });
      }
    }
    return by_lane<At::kSize>([&](int /*lane*/) { return fallback; });
  }
};

}  // namespace KERNELGATE_CUDA
