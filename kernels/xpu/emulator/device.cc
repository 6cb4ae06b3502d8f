#include "kernels/xpu/emulator/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "kernels/emulation/order.h"
#include "kernels/xpu/emulator/options.h"

namespace kernelgate::xpu {

Emulator::Emulator(const XpuOptions& options) : options_(options) {
  require_valid(options);
}

Status Emulator::allocate(Pool pool, std::int64_t bytes, Address& address) {
  if (bytes < 0) return {Code::invalid_parameter, fmt::format("{} bytes are asked for", bytes)};
  const std::lock_guard lock(mutex_);
  const bool in_l3 = pool == Pool::l3_scratch;
  const std::int64_t room = in_l3 ? options_.l3_bytes - memory_.used(Pool::l3_scratch)
                                  : options_.global_bytes - memory_.used(Pool::tensors) -
                                        memory_.used(Pool::global_scratch);
  if (bytes > room) {
    return {Code::no_workspace, fmt::format("{} bytes are asked for, and {} has {} free", bytes,
                                            in_l3 ? "L3" : "global memory", room)};
  }
  if (pool != Pool::tensors && ration_) {
    if (*ration_ == 0) return {Code::no_workspace, "the ration of scratch memory is used up"};
    --*ration_;
  }
  address = memory_.allocate(pool, bytes);
  costs_.peak_l3_bytes = std::max(costs_.peak_l3_bytes, memory_.used(Pool::l3_scratch));
  costs_.peak_global_scratch_bytes =
      std::max(costs_.peak_global_scratch_bytes, memory_.used(Pool::global_scratch));
  return {};
}

void Emulator::free(Address address) {
  const std::lock_guard lock(mutex_);
  memory_.free(address);
}

Status Emulator::copy(Route route, void* to, const void* from, std::int64_t bytes) {
  if (bytes == 0) return {};
  const std::lock_guard lock(mutex_);
  const auto reach = [&](const void* pointer, bool on_device) -> Memory::Found {
    const auto address = reinterpret_cast<Address>(pointer);
    if (on_device) return memory_.find(address, bytes);
    if (!is_on_host(address)) return {.problem = "is not on the host"};
    return {static_cast<std::uint8_t*>(const_cast<void*>(pointer))};
  };
  const Memory::Found source = reach(from, route != Route::to_device);
  const Memory::Found destination = reach(to, route != Route::to_host);
  if (!source.problem.empty()) {
    return {Code::invalid_parameter, fmt::format("the source {}", source.problem)};
  }
  if (!destination.problem.empty()) {
    return {Code::invalid_parameter, fmt::format("the destination {}", destination.problem)};
  }
  std::memmove(destination.data, source.data, bytes);
  return {};
}

Status Emulator::launch(const std::string& kernel, const Launch& launch) {
  const auto& [clusters, cores, shared_bytes] = launch.grid;
  if (clusters < 1 || clusters > options_.clusters || cores < 1 || cores > options_.cores ||
      shared_bytes < 0 || shared_bytes > options_.shared_bytes) {
    return {Code::invalid_parameter,
            fmt::format("it asks for {} x {} cores and {} bytes of shared memory, and the device "
                        "has {} x {} and {}",
                        clusters, cores, shared_bytes, options_.clusters, options_.cores,
                        options_.shared_bytes)};
  }
  const std::lock_guard lock(mutex_);
  ++costs_.launches;
  launched_.insert(kernel);
  for (const int index : emulation::shuffled(clusters, options_.seed)) {
    if (Status status = cluster_.run(launch, index); !status.ok()) return status;
  }
  return {};
}

Costs Emulator::costs(const std::function<void()>& work) {
  {
    const std::lock_guard lock(mutex_);
    costs_ = {};
  }
  work();
  const std::lock_guard lock(mutex_);
  return costs_;
}

std::int64_t Emulator::scratch_in_use() const {
  const std::lock_guard lock(mutex_);
  return memory_.used(Pool::l3_scratch) + memory_.used(Pool::global_scratch);
}

std::set<std::string> Emulator::kernels_launched() const {
  const std::lock_guard lock(mutex_);
  return launched_;
}

void Emulator::ration_scratch(std::optional<int> allocations) {
  const std::lock_guard lock(mutex_);
  ration_ = allocations;
}

ScratchGuard::~ScratchGuard() {
  for (const Address address : held_) {
    device_.free(address);
  }
}

Status ScratchGuard::allocate(std::int64_t bytes, Address& address) {
  held_.reserve(held_.size() + 1);
  Status status = device_.allocate(Pool::l3_scratch, bytes, address);
  if (status.code == Code::no_workspace) {
    status = device_.allocate(Pool::global_scratch, bytes, address);
  }
  if (status.ok()) held_.push_back(address);
  return status;
}

}  // namespace kernelgate::xpu
