#pragma once

#include <cstdint>
#include <string_view>

namespace kernelgate {

/// FNV-1a with a final mix, so that every bit is usable. Case ids and generated inputs depend on
/// it, so it can never change.
constexpr std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed = 0) {
  std::uint64_t hash = 0xCBF29CE484222325 ^ seed;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  }
  hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 32);
}

}  // namespace kernelgate
