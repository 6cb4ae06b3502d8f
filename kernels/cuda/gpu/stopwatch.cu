#include "kernels/cuda/gpu/stopwatch.h"

#include <chrono>
#include <memory>

#include "kernels/cuda/gpu/platform.cuh"

namespace kernelgate::cuda {
namespace {

/// Holds its stream until the host sets `released`. Work that waits for the stream would never get
/// that far, so the hold also ends by itself.
struct Hold {
  const volatile int* released;

  __device__ void operator()() const {
    // About 20 ms.
    constexpr long long kMostCycles = 32'000'000;
    const long long start = clock64();
    while (*released == 0 && clock64() - start < kMostCycles) {
    }
  }
};

auto make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "cudaEventCreate");
  return std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>(event, cudaEventDestroy);
}

/// One int that the host and every GPU reach by the same address.
auto make_flag() {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, sizeof(int), cudaHostAllocMapped | cudaHostAllocPortable),
        "cudaHostAlloc");
  return std::unique_ptr<void, decltype(&cudaFreeHost)>(memory, cudaFreeHost);
}

}  // namespace

double time_on_gpu(Stream& stream, const std::function<void()>& work) {
  // Pinning a page takes longer than most kernels do.
  thread_local const auto flag = make_flag();
  auto* released = static_cast<volatile int*>(flag.get());
  const auto start = make_event();
  const auto stop = make_event();

  *released = 0;
  stream.launch(Grid{1, 1}, Hold{released});
  check(cudaEventRecord(start.get(), stream.handle()), "cudaEventRecord");
  work();
  check(cudaEventRecord(stop.get(), stream.handle()), "cudaEventRecord");
  *released = 1;

  check(cudaEventSynchronize(stop.get()), "cudaEventSynchronize");
  // The events see one stream. What still runs on another is part of the work too.
  const auto stopped = std::chrono::steady_clock::now();
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - stopped;
  constexpr double kSecondsWhenIdle = 20e-6;

  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "cudaEventElapsedTime");
  return milliseconds / 1e3 + (waited.count() > kSecondsWhenIdle ? waited.count() : 0);
}

}  // namespace kernelgate::cuda
