// A stand-in for the CUDA runtime, so that kernels/cuda/gpu runs without a GPU. It has two GPUs
// whose memory is the host's, and fails as NVIDIA documents that the real one does. A launch
// computes nothing.
//
// The variable STAND_IN makes the GPUs `full`, `taken` by another process, or `old`.
#pragma once

#include <chrono>
#include <map>

namespace kernelgate::testing {

struct StandIn {
  int current_gpu = 0;
  /// After a kernel's fault, every call fails until the process ends.
  bool has_faulted = false;
  bool is_capturing = false;
  /// Only a wait for the whole device sees it.
  std::chrono::milliseconds work_on_another_stream{};

  /// The GPU of each block from cudaMalloc.
  std::map<const void*, int> allocations;
  /// The launches on each GPU.
  std::map<int, int> launches;
  /// A graph's memory nodes.
  int captured_allocations = 0;
  int captured_frees = 0;
};

StandIn& stand_in();

}  // namespace kernelgate::testing
