#include "kernels/emulation/kernel_name.h"

#include <algorithm>

namespace kernelgate::emulation {

std::string name_in(std::string_view signature) {
  signature.remove_prefix(signature.find("= ") + 2);
  std::string name(signature.substr(0, std::min(signature.find(';'), signature.size() - 1)));
  for (const std::string_view scope :
       {"kernelgate::", "cuda_sim::", "xpu::", "{anonymous}::", "(anonymous namespace)::"}) {
    for (std::size_t at = name.find(scope); at != std::string::npos; at = name.find(scope)) {
      name.erase(at, scope.size());
    }
  }
  return name;
}

}  // namespace kernelgate::emulation
