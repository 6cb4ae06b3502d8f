// CUDA's device language in plain C++. kernelgate-simcc includes this ahead of a user's source.
#pragma once

// Under nvcc's default of C++17 a source may have its own lerp, so math.h must not bring in std's.
#include <cmath>
#define lerp fma
#include <math.h>
#undef lerp

#include <assert.h>
#include <cuda_runtime.h>
#include <string.h>

#include <type_traits>

#include "atomics.h"
#include "intrinsics.h"
#include "intrinsics_16_bit.h"
#include "runtime.h"
#include "warp.h"

#undef __shared__
#undef __forceinline__
#undef __grid_constant__
#undef __managed__
#undef __launch_bounds__
#define __shared__ kernelgate_shared
#define __forceinline__ inline
#define __grid_constant__
#define __managed__
#define __launch_bounds__(...)

#define threadIdx (::kernelgate::simulated::thread_index())
inline const uint3& blockIdx = kernelgate::simulated::block_index;
inline const dim3& blockDim = kernelgate::simulated::block_size;
inline const dim3& gridDim = kernelgate::simulated::grid_size;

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
[[noreturn]] inline void __trap() {
  __builtin_trap();
}
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

// As macros, they leave a fault on the user's own line.
#define __ldg(...) (*(__VA_ARGS__))
#define __ldcs(...) (*(__VA_ARGS__))
#define __ldcg(...) (*(__VA_ARGS__))
#define __ldca(...) (*(__VA_ARGS__))
#define __ldcv(...) (*(__VA_ARGS__))
#define __ldlu(...) (*(__VA_ARGS__))
#define __stcs(address, ...) static_cast<void>(*(address) = (__VA_ARGS__))
#define __stcg __stcs
#define __stwb __stcs
#define __stwt __stcs

// Managed memory is the host's, so these hints do nothing.
#define cudaMemAdvise(...) cudaSuccess
#define cudaMemPrefetchAsync(...) cudaSuccess

// The toolkit has this overload only for nvcc.
template <class... Arguments>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Arguments...), cudaFuncAttribute name, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), name, value);
}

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

#ifdef __clang__
// Clang's sanitizer would take over the signals by which the program explains an overrun.
extern "C" [[gnu::used, gnu::visibility("default")]] inline const char* __ubsan_default_options() {
  return "handle_segv=0:handle_sigbus=0:handle_sigfpe=0";
}
#endif
