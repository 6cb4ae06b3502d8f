#include "kernels/xpu/emulator/memory.h"

#include <atomic>

namespace kernelgate::xpu {
namespace {

constexpr int kPoolShift = 60;
/// An address this close to an allocation is taken for an overrun of it.
constexpr Address kMargin = 1 << 20;

std::size_t pool_of(Address address) {
  return address >> kPoolShift;
}

}  // namespace

bool is_on_host(Address address) {
  return pool_of(address) == 0;
}

Address Memory::allocate(Pool pool, std::int64_t bytes) {
  // One count for all devices, so that none takes another's address for its own.
  static std::atomic<Address> next = kMargin;
  const Address address =
      static_cast<Address>(pool) << kPoolShift | next.fetch_add((bytes / kMargin + 3) * kMargin);
  allocations_.try_emplace(address, bytes, 0xFF);
  used_[pool_of(address)] += bytes;
  return address;
}

void Memory::free(Address address) {
  used_[pool_of(address)] -= std::ssize(allocations_.at(address));
  allocations_.erase(address);
}

Memory::Found Memory::find(Address address, std::int64_t bytes) {
  if (is_on_host(address)) return {.problem = "is a host pointer"};
  if (const auto after = allocations_.upper_bound(address + kMargin);
      after != allocations_.begin()) {
    auto& [begin, data] = *std::prev(after);
    const Address end = begin + data.size();
    if (address >= begin && address <= end && static_cast<Address>(bytes) <= end - address) {
      return {data.data() + (address - begin)};
    }
    if (address < end + kMargin) return {.problem = "is out of bounds"};
  }
  if (pool_of(address) == static_cast<std::size_t>(Pool::tensors)) {
    return {.problem = "is freed memory, another device's, or far out of bounds"};
  }
  return {.problem = "is scratch memory whose scope has ended, or far out of its bounds"};
}

}  // namespace kernelgate::xpu
