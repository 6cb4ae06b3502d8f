#include "reports/provenance.h"

#include <fstream>

namespace kernelgate::reports {

Build this_build() {
  return {KERNELGATE_VERSION, KERNELGATE_COMMIT, KERNELGATE_COMPILER};
}

std::string cpu_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown";
}

}  // namespace kernelgate::reports
