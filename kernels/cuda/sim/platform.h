// kernels/cuda/platform.cuh on the host. The toolkit's headers make `__device__` and its like
// empty for a host compiler.
#pragma once

#include <vector_types.h>

#include <array>
#include <bit>
#include <cstring>
#include <source_location>

#include "kernels/cuda/sim/stream.h"

namespace kernelgate::cuda_sim {

inline thread_local uint3 threadIdx{};
inline thread_local uint3 blockIdx{};
inline thread_local uint3 blockDim{1, 1, 1};
inline thread_local uint3 gridDim{1, 1, 1};

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
void __syncthreads(const std::source_location& where = std::source_location::current());

void shuffle_bytes(unsigned lanes, int distance, const void* value, void* result,
                   std::size_t bytes);

template <class Value>
Value shuffle_xor(unsigned lanes, const Value& value, int distance) {
  Value result;
  shuffle_bytes(lanes, distance, &value, &result, sizeof(Value));
  return result;
}

void* dynamic_shared_memory();

/// Returns only if the access is sound.
void check_access(const void* address, std::size_t bytes, std::size_t alignment, bool is_write);

template <class Value>
Value read_memory(const Value* address) {
  check_access(address, sizeof(Value), alignof(Value), false);
  std::array<std::byte, sizeof(Value)> bytes;
  std::memcpy(bytes.data(), address, sizeof(Value));
  return std::bit_cast<Value>(bytes);
}

template <class Value>
void write_memory(Value* address, const Value& value) {
  check_access(address, sizeof(Value), alignof(Value), true);
  std::memcpy(address, &value, sizeof(Value));
}

/// A GPU ignores a stray hint, but here it shows a wrong index.
inline void prefetch_memory(const void* address) {
  check_access(address, 1, 1, false);
}

}  // namespace kernelgate::cuda_sim
