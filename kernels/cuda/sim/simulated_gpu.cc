#include "kernels/cuda/sim/simulated_gpu.h"

#include <cstring>

#include "kernelgate/error.h"
#include "kernels/core/copy.h"
#include "kernels/cuda/operators.h"

namespace kernelgate {
namespace cuda_sim {
namespace {

std::deque<Variant>& variants() {
  static std::deque<Variant> list;
  return list;
}

const SimulatedGpu& gpu_of(const Context& context) {
  const auto* gpu = dynamic_cast<const SimulatedGpu*>(&context.backend());
  if (gpu == nullptr) throw Error("a cuda-sim kernel needs a context of the cuda-sim backend");
  return *gpu;
}

}  // namespace

const Variant* add_variant(Variant variant) {
  return &variants().emplace_back(std::move(variant));
}

const std::deque<Variant>& all_variants() {
  return variants();
}

SimulatedGpu::SimulatedGpu(std::uint64_t seed, const GpuLimits& limits)
    : Backend(cuda_sim_traits()), seed_(seed), limits_(limits) {
  add_all_kernels(*this);
}

void SimulatedGpu::record(const std::function<void(Activity&)>& change) const {
  const std::lock_guard lock(mutex_);
  change(activity_);
}

Activity SimulatedGpu::activity() const {
  const std::lock_guard lock(mutex_);
  return activity_;
}

void SimulatedGpu::require_device_memory(const void* memory, std::int64_t bytes,
                                         std::string_view what) const {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  if (bytes > 0 && !memory_->before(address).holds(address, bytes)) {
    throw Error(std::string(what) + " of " + std::to_string(bytes) +
                " bytes is not within one allocation of device memory");
  }
}

Tensor SimulatedGpu::allocate(const TensorType& type) const {
  record([](Activity& so_far) { ++so_far.allocations; });
  const std::shared_ptr<void> memory = memory_->allocate(type.bytes());
  return {memory.get(), type, Device::cuda, memory};
}

void SimulatedGpu::copy(const Tensor& from, const Tensor& to) const {
  require_copyable(*this, from, to);
  for (const Tensor* side : {&from, &to}) {
    if (side->device() != Device::host)
      require_device_memory(side->data(), side->bytes(), "a copy");
  }
  record([](Activity& so_far) { ++so_far.waits; });
  if (from.bytes() > 0) std::memmove(to.data(), from.data(), from.bytes());
}

void SimulatedGpu::synchronize(Context& /*context*/) const {
  record([](Activity& so_far) { ++so_far.waits; });
}

double SimulatedGpu::time(Context& /*context*/, const std::function<void()>& /*work*/) const {
  throw Error("backend " + name() + " is simulated, and is never timed");
}

Stream::Stream(Context& context) : context_(context), gpu_(gpu_of(context)) {}

const GpuLimits& Stream::limits() const {
  return gpu_.limits_;
}

void Stream::run(const Launch& launch) const {
  gpu_.record([&launch](Activity& so_far) { ++so_far.launches[&launch.variant]; });
  run_launch(launch, gpu_.limits_, *gpu_.memory_, gpu_.seed_);
}

void Stream::zero(void* memory, std::int64_t bytes) const {
  gpu_.require_device_memory(memory, bytes, "a fill");
  if (bytes > 0) std::memset(memory, 0, bytes);
}

void Stream::copy(void* to, const void* from, std::int64_t bytes) const {
  gpu_.require_device_memory(to, bytes, "a copy");
  gpu_.require_device_memory(from, bytes, "a copy");
  std::memcpy(to, from, bytes);
}

void Stream::fetch(void* to, const void* from, std::int64_t bytes) const {
  gpu_.require_device_memory(from, bytes, "a copy");
  gpu_.synchronize(context_);
  std::memcpy(to, from, bytes);
}

}  // namespace cuda_sim

std::shared_ptr<Backend> make_cuda_sim_backend(std::uint64_t seed) {
  return std::make_shared<cuda_sim::SimulatedGpu>(seed);
}

}  // namespace kernelgate
