// kernels/cuda/platform.cuh on a GPU.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <bit>
#include <limits>

#include "kernels/cuda/gpu/stream.h"

namespace kernelgate::cuda {

template <class Kernel>
__global__ void __launch_bounds__(kBoundsOf<Kernel>.threads, kBoundsOf<Kernel>.blocks)
    run_kernel(const __grid_constant__ Kernel kernel) {
  kernel();
}

template <class Kernel>
void Stream::launch(const Grid& grid, const Kernel& kernel) {
  if (grid.blocks > std::numeric_limits<int>::max()) throw Error("a launch has too many blocks");
  const auto* function = reinterpret_cast<const void*>(run_kernel<Kernel>);
  if (grid.shared_bytes > kDefaultSharedBytes) {
    // Always the most, so that no thread lowers the limit under another's launch.
    check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(limits_.shared_bytes)),
          "cudaFuncSetAttribute");
  }
  void* argument = const_cast<Kernel*>(&kernel);
  check(cudaLaunchKernel(function, dim3(grid.blocks), dim3(grid.threads), &argument,
                         grid.shared_bytes, handle()),
        "cudaLaunchKernel");
}

template <class Value>
__device__ Value shuffle_xor(unsigned lanes, const Value& value, int distance) {
  auto words = std::bit_cast<std::array<unsigned, sizeof(Value) / sizeof(unsigned)>>(value);
  for (unsigned& word : words) {
    word = __shfl_xor_sync(lanes, word, distance);
  }
  // nvcc takes std::bit_cast to a type with a constructor for a host function.
  return __builtin_bit_cast(Value, words);
}

__device__ inline void* dynamic_shared_memory() {
  extern __shared__ uint4 memory[];
  return memory;
}

template <class Value>
__device__ Value read_memory(const Value* address) {
  return *address;
}

template <class Value>
__device__ void write_memory(Value* address, const Value& value) {
  *address = value;
}

__device__ inline void prefetch_memory(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(address)));
}

}  // namespace kernelgate::cuda
