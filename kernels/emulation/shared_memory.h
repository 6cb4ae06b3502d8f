#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kernelgate::emulation {

/// The memory that a block's threads or a cluster's cores share, and for each byte who has touched
/// it since the last barrier.
class SharedMemory {
 public:
  /// Poisons it for new users.
  void start(std::size_t bytes);
  void pass_barrier() { ++phase_; }

  std::uint8_t* data() { return bytes_.data(); }
  std::size_t size() const { return bytes_.size(); }

  /// Each records an access within the bounds, and says what is wrong with it, if anything.
  std::string_view read(std::size_t offset, std::size_t bytes, int user);
  std::string_view write(std::size_t offset, std::size_t bytes, int user);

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

}  // namespace kernelgate::emulation
