// CUDA's device language in plain C++. kernelgate-simcc includes this ahead of a user's source.
#pragma once

#include <cuda_runtime.h>
#include <string.h>

#include <type_traits>

#include "intrinsics.h"
#include "runtime.h"

#undef __shared__
#undef __forceinline__
#undef __launch_bounds__
#define __shared__ kernelgate_shared
#define __forceinline__ inline
#define __launch_bounds__(...)

#define threadIdx (::kernelgate::simulated::thread_index())
inline const uint3& blockIdx = kernelgate::simulated::block_index;
inline const dim3& blockDim = kernelgate::simulated::block_size;
inline const dim3& gridDim = kernelgate::simulated::grid_size;
constexpr int warpSize = 32;

namespace kernelgate::simulated {

/// `kernel<<<grid, block>>>(arguments)` becomes `launch(call_kernel, grid, block)(arguments)`.
template <class Kernel>
auto launch(Kernel kernel, dim3 grid, dim3 block, std::size_t shared_bytes = 0,
            cudaStream_t /*stream*/ = nullptr,
            const std::source_location& where = std::source_location::current()) {
  return [=](auto... arguments) {
    run_grid(grid, block, shared_bytes, [&] { kernel(arguments...); }, where);
  };
}

struct DynamicShared {
  template <class T>
  operator T*() const {
    return static_cast<T*>(dynamic_shared_memory());
  }
};

/// `from` counts within the thread's group of `width` lanes. Outside it, the thread keeps its own.
template <class T>
T from_lane(unsigned lanes, T value, int from, int width) {
  T result;
  shuffle(lanes, from >= 0 && from < width ? lane() / width * width + from : lane(), &value,
          &result, sizeof(T));
  return result;
}

/// A thread runs alone until it waits, so every update is atomic.
template <class T>
T exchange(T* address, T value) {
  const T old = *address;
  *address = value;
  return old;
}

}  // namespace kernelgate::simulated

inline void __syncthreads(const std::source_location& where = std::source_location::current()) {
  kernelgate::simulated::barrier(where);
}
inline int __syncthreads_count(
    int vote, const std::source_location& where = std::source_location::current()) {
  return kernelgate::simulated::count_in_block(vote != 0, where);
}
inline int __syncthreads_or(int vote,
                            const std::source_location& where = std::source_location::current()) {
  return __syncthreads_count(vote, where) != 0;
}
inline int __syncthreads_and(int vote,
                             const std::source_location& where = std::source_location::current()) {
  return __syncthreads_count(vote == 0, where) == 0;
}
inline void __threadfence() {}
inline void __threadfence_block() {}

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
T atomicAdd(T* address, std::type_identity_t<T> value) {
  if constexpr (!std::is_integral_v<T>) kernelgate::simulated::depend_on_order();
  return kernelgate::simulated::exchange<T>(address, *address + value);
}
template <class T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return kernelgate::simulated::exchange(address, value);
}
template <class T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, *address | value);
}
template <class T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, value > *address ? value : *address);
}
template <class T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return atomicExch(address, value < *address ? value : *address);
}
template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return atomicExch(address, *address == expected ? value : *address);
}

inline unsigned atomicInc(unsigned* address, unsigned most) {
  return atomicExch(address, *address >= most ? 0 : *address + 1);
}

// As macros, they leave a fault on the user's own line.
#define __ldg(...) (*(__VA_ARGS__))
#define __ldcs(...) (*(__VA_ARGS__))
#define __ldcg(...) (*(__VA_ARGS__))
#define __stcs(address, ...) static_cast<void>(*(address) = (__VA_ARGS__))

template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
std::common_type_t<A, B> min(A a, B b) {
  return b < a || a != a ? b : a;
}
template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
std::common_type_t<A, B> max(A a, B b) {
  return b > a || a != a ? b : a;
}
