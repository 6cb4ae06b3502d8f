#pragma once

#include <cstdint>
#include <memory>

#include "kernelgate/backend.h"

namespace kernelgate {

/// The emulated device. The defaults follow the second-generation Kunlun chip.
struct XpuOptions {
  std::int64_t clusters = 8;
  /// In each cluster.
  std::int64_t cores = 64;
  /// For each core.
  std::int64_t local_bytes = std::int64_t{8} << 10;
  /// For each cluster.
  std::int64_t shared_bytes = std::int64_t{256} << 10;
  std::int64_t l3_bytes = std::int64_t{64} << 20;
  /// For tensors, and for the scratch memory that L3 has no room for.
  std::int64_t global_bytes = std::int64_t{32} << 30;
  /// Fixes the order in which clusters and cores run. Results do not depend on it.
  std::uint64_t seed = 0;
};

/// The `xpu` backend, of the target kernelgate::xpu. Throws Error for an option out of its range.
std::shared_ptr<Backend> make_xpu_backend(const XpuOptions& options = {});

}  // namespace kernelgate
