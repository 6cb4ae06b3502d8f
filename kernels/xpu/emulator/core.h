#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

#include "kernels/xpu/emulator/memory.h"
#include "kernels/xpu/emulator/status.h"

namespace kernelgate::xpu {

class Cluster;

/// What a launch asks for.
struct Grid {
  int clusters = 1;
  int cores = 1;
  std::int64_t shared_bytes = 0;
};

/// Where a DMA reaches. L3 has global addresses.
enum class Space : std::uint8_t { global, shared };
enum class Direction : std::uint8_t { fill, drain };

/// Every buffer in local memory starts on a multiple of this.
inline constexpr int kLocalAlignment = 64;

/// What a kernel sees of the device. A fault ends the launch without unwinding the kernel's stack,
/// so a kernel owns nothing but local memory, and never throws.
class Core {
 public:
  Core(Cluster& cluster, int index, std::uint8_t* local_memory, std::int64_t local_bytes)
      : cluster_(cluster), index_(index), local_memory_(local_memory), local_bytes_(local_bytes) {}

  const Grid& grid() const;
  int cluster() const;
  /// Within the cluster.
  int index() const { return index_; }

  /// Waits for every core of the cluster.
  void barrier(const std::source_location& where = std::source_location::current());

  // For Local.

  /// Local memory is a stack. Every bit of a new buffer is set.
  std::uint8_t* push_local(std::int64_t bytes);
  void pop_local(const std::uint8_t* buffer) { local_used_ = buffer - local_memory_; }
  void dma(Direction direction, std::uint8_t* local, Space space, Address remote,
           std::int64_t bytes);
  [[noreturn]] void fail(Code code, std::string_view what);

 private:
  Cluster& cluster_;
  int index_;
  std::uint8_t* local_memory_;
  std::int64_t local_bytes_;
  std::int64_t local_used_ = 0;
};

}  // namespace kernelgate::xpu
