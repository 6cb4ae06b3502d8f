#include "verify/execute/memory_limit.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "kernelgate/error.h"

namespace kernelgate::verify {
namespace {

/// The machine's memory, or the container's limit if that is lower.
double memory_bytes() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(getpagesize());
  double limit = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit) bytes = std::min(bytes, limit);
  return bytes;
}

}  // namespace

double require_memory(const Cost& cost, std::size_t copies, std::string_view what) {
  const double bytes = cost.input_bytes + cost.reference_bytes +
                       static_cast<double>(copies) * (cost.input_bytes + cost.output_bytes);
  // The rest is for the system and for whatever else runs.
  static const double usable = 0.8 * memory_bytes();
  if (bytes <= usable) return usable / std::max(bytes, 1.0);
  throw Error(fmt::format("{} needs about {:.1f} GB of memory, and {:.1f} GB can be used here",
                          what, bytes / 1e9, usable / 1e9));
}

}  // namespace kernelgate::verify
