#include "kernels/cuda/sim/global_memory.h"

#include <cstring>
#include <new>

namespace kernelgate::cuda_sim {

std::shared_ptr<void> GlobalMemory::allocate(std::size_t bytes) {
  constexpr std::align_val_t kAlignment{256};
  // The gap keeps a short overrun from landing in the next allocation, where it would be legal.
  constexpr std::size_t kGap = 256;
  void* memory = ::operator new(bytes + kGap, kAlignment);
  std::memset(memory, 0xFF, bytes);
  const std::lock_guard lock(mutex_);
  sizes_.emplace(reinterpret_cast<std::uintptr_t>(memory), bytes);
  return {memory, [self = shared_from_this()](void* freed) {
            const std::lock_guard freeing(self->mutex_);
            self->sizes_.erase(reinterpret_cast<std::uintptr_t>(freed));
            ::operator delete(freed, kAlignment);
          }};
}

Region GlobalMemory::before(std::uintptr_t address) const {
  const std::lock_guard lock(mutex_);
  const auto after = sizes_.upper_bound(address);
  if (after == sizes_.begin()) return {};
  return {std::prev(after)->first, std::prev(after)->second};
}

}  // namespace kernelgate::cuda_sim
