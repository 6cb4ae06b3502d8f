#include "reports/model/provenance.h"

#include <fstream>

#include "reports/render/table.h"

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

std::string to_string(const Machine& machine) {
  return machine.cpu + ", " + machine.simd + ", " + counted(machine.threads, "thread") +
         (machine.gpu.empty() ? "" : ", " + machine.gpu);
}

}  // namespace kernelgate::reports
