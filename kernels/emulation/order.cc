#include "kernels/emulation/order.h"

#include <numeric>

#include "kernels/core/philox.h"

namespace kernelgate::emulation {

std::vector<int> shuffled(int count, std::uint64_t key) {
  std::vector<int> items(count);
  std::iota(items.begin(), items.end(), 0);
  std::array<std::uint32_t, 4> words{};
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (index % 4 == 0) words = philox::block({.seed = key}, index);
    std::swap(items[index], items[words[index % 4] * std::uint64_t{index + 1} >> 32]);
  }
  return items;
}

}  // namespace kernelgate::emulation
