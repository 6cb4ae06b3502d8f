#pragma once

#include <cstdint>

namespace kernelgate {

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

}  // namespace kernelgate
