#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace kernelgate::cuda_sim {

struct Region {
  std::uintptr_t begin = 0;
  std::size_t size = 0;

  bool holds(std::uintptr_t address, std::size_t bytes) const {
    return address - begin <= size && bytes <= size - (address - begin);
  }

  std::size_t distance_to(std::uintptr_t address) const {
    return address < begin ? begin - address : address - std::min(address, begin + size);
  }
};

/// The simulated GPU's memory: host memory, and a record of which.
class GlobalMemory : public std::enable_shared_from_this<GlobalMemory> {
 public:
  /// Aligned as cudaMalloc's is, with every bit set: a NaN in each floating-point type.
  std::shared_ptr<void> allocate(std::size_t bytes);

  /// The last allocation that starts at or before `address`, or an empty region.
  Region before(std::uintptr_t address) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::uintptr_t, std::size_t> sizes_;
};

}  // namespace kernelgate::cuda_sim
