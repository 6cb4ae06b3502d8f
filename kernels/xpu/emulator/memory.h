#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace kernelgate::xpu {

/// A place in global memory or L3. Its top bits name its pool, and make it an address that no host
/// can use. None is ever given out twice, so a stale one is always noticed.
using Address = std::uintptr_t;

enum class Pool : std::uint8_t { tensors = 1, global_scratch, l3_scratch };

bool is_on_host(Address address);

/// The bytes behind the device's addresses.
class Memory {
 public:
  /// With every bit set, which is a NaN in each floating-point type.
  Address allocate(Pool pool, std::int64_t bytes);
  void free(Address address);
  std::int64_t used(Pool pool) const { return used_[static_cast<std::size_t>(pool)]; }

  /// Has `problem`, which completes "the address …", or else `data`.
  struct Found {
    std::uint8_t* data = nullptr;
    std::string_view problem = {};
  };
  Found find(Address address, std::int64_t bytes);

 private:
  std::map<Address, std::vector<std::uint8_t>> allocations_;
  std::array<std::int64_t, 4> used_{};
};

}  // namespace kernelgate::xpu
