#pragma once

#include <array>
#include <string>
#include <string_view>

#include "kernelgate/xpu.h"

namespace kernelgate::xpu {

struct OptionSpec {
  std::string_view name;
  std::int64_t XpuOptions::* member;
  std::int64_t least;
  std::int64_t most;
};

/// The upper limits keep the emulator's own memory and its count of fibers small.
inline constexpr std::array<OptionSpec, 6> kOptionSpecs{{
    {"clusters", &XpuOptions::clusters, 1, 1024},
    {"cores", &XpuOptions::cores, 1, 1024},
    {"local_bytes", &XpuOptions::local_bytes, 0, 1 << 20},
    {"shared_bytes", &XpuOptions::shared_bytes, 0, 1 << 24},
    {"l3_bytes", &XpuOptions::l3_bytes, 0, std::int64_t{1} << 40},
    {"global_bytes", &XpuOptions::global_bytes, 0, std::int64_t{1} << 40},
}};

/// Throws Error, naming an option that is out of its range.
void require_valid(const XpuOptions& options);

/// `clusters=8,cores=64,…`, without the seed.
std::string to_string(const XpuOptions& options);

}  // namespace kernelgate::xpu
