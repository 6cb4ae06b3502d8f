#include "tests/runtime/stand_in.h"

#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>
#include <thread>
#include <utility>

struct CUevent_st {  // NOLINT(readability-identifier-naming)
  std::chrono::steady_clock::time_point time;
};

kernelgate::testing::StandIn& kernelgate::testing::stand_in() {
  // It outlives the threads' default contexts.
  static auto* const state = new StandIn;
  return *state;
}

namespace {

using kernelgate::testing::stand_in;

constexpr std::align_val_t kAlignment{256};

bool is(std::string_view condition) {
  const char* asked = std::getenv("STAND_IN");
  return asked != nullptr && asked == condition;
}

/// Of a call that needs a context.
cudaError_t status() {
  if (is("taken")) return cudaErrorDevicesUnavailable;
  return stand_in().has_faulted ? cudaErrorIllegalAddress : cudaSuccess;
}

/// Of one that a capture forbids.
cudaError_t status_outside_capture() {
  return stand_in().is_capturing ? cudaErrorStreamCaptureUnsupported : status();
}

}  // namespace

/// For a plug-in's kernel.
extern "C" void stand_in_fault() {
  stand_in().has_faulted = true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  *properties = {};
  std::strcpy(properties->name, ordinal == 0 ? "first stand-in" : "second stand-in");
  properties->major = is("old") ? 5 : 99;
  properties->multiProcessorCount = 4;
  properties->sharedMemPerBlockOptin = 163 << 10;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* ordinal) {
  *ordinal = stand_in().current_gpu;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
  stand_in().current_gpu = ordinal;
  return cudaSuccess;
}

cudaError_t cudaGetLastError() {
  return stand_in().has_faulted ? cudaErrorIllegalAddress : cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (status_outside_capture() != cudaSuccess) return status_outside_capture();
  if (is("full")) return cudaErrorMemoryAllocation;
  *memory = ::operator new(bytes, kAlignment);
  stand_in().allocations[*memory] = stand_in().current_gpu;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  stand_in().allocations.erase(memory);
  ::operator delete(memory, kAlignment);
  return status_outside_capture();
}

cudaError_t cudaMallocAsync(void** memory, size_t bytes, cudaStream_t /*stream*/) {
  *memory = ::operator new(bytes, kAlignment);
  ++stand_in().captured_allocations;
  return status();
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t /*stream*/) {
  ::operator delete(memory, kAlignment);
  ++stand_in().captured_frees;
  return status();
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  *memory = ::operator new(bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  ::operator delete(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  if (status() == cudaSuccess) std::memcpy(to, from, bytes);
  return status();
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (status_outside_capture() != cudaSuccess) return status_outside_capture();
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t /*stream*/) {
  if (status() == cudaSuccess) std::memset(memory, value, bytes);
  return status();
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* capture) {
  *capture = stand_in().is_capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return status();
}

cudaError_t cudaDeviceSynchronize() {
  std::this_thread::sleep_for(std::exchange(stand_in().work_on_another_stream, {}));
  return cudaStreamSynchronize(nullptr);
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  return status_outside_capture();
}

cudaError_t cudaFuncSetAttribute(const void* /*kernel*/, cudaFuncAttribute /*name*/,
                                 int /*value*/) {
  return status();
}

cudaError_t cudaLaunchKernel(const void* /*kernel*/, dim3 grid, dim3 block, void** /*arguments*/,
                             size_t /*shared_bytes*/, cudaStream_t /*stream*/) {
  if (grid.x == 0 || block.x == 0 || block.x > 1024) return cudaErrorInvalidConfiguration;
  ++stand_in().launches[stand_in().current_gpu];
  return status();
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  event->time = std::chrono::steady_clock::now();
  return status();
}

cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) {
  return status();
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
  return status();
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
