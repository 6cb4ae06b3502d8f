#pragma once

#include <cstdint>
#include <vector>

namespace kernelgate::emulation {

/// The numbers below `count`, in an order that `key` fixes, the same with any standard library.
std::vector<int> shuffled(int count, std::uint64_t key);

}  // namespace kernelgate::emulation
