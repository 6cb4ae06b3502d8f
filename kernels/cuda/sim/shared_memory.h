#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/cuda/sim/global_memory.h"

namespace kernelgate::cuda_sim {

/// One block's shared memory, and for each byte who has touched it since the last barrier.
class SharedMemory {
 public:
  /// Poisons it for a new block.
  void start_block(std::size_t bytes);
  void pass_barrier() { ++phase_; }

  void* data() { return bytes_.data(); }
  Region region() const { return {reinterpret_cast<std::uintptr_t>(bytes_.data()), bytes_.size()}; }

  /// Each records an access within the region, and says what is wrong with it, if anything.
  std::string_view read(std::size_t offset, std::size_t bytes, int thread);
  std::string_view write(std::size_t offset, std::size_t bytes, int thread);

 private:
  static constexpr std::int16_t kNobody = -1;
  static constexpr std::int16_t kSeveral = -2;

  struct Use {
    std::uint32_t phase = 0;
    std::int16_t writer = kNobody;
    std::int16_t reader = kNobody;
    bool written = false;
  };
  Use& use_of(std::size_t offset);

  std::vector<std::uint8_t> bytes_;
  std::vector<Use> uses_;
  std::uint32_t phase_ = 0;
};

}  // namespace kernelgate::cuda_sim
