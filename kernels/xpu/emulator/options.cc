#include "kernels/xpu/emulator/options.h"

#include <fmt/format.h>

#include "kernelgate/error.h"

namespace kernelgate::xpu {

void require_valid(const XpuOptions& options) {
  for (const auto& [name, member, least, most] : kOptionSpecs) {
    if (options.*member >= least && options.*member <= most) continue;
    throw Error(fmt::format("the xpu's {} must be from {} to {}, not {}", name, least, most,
                            options.*member));
  }
}

std::string to_string(const XpuOptions& options) {
  std::string text;
  for (const OptionSpec& spec : kOptionSpecs) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", spec.name, options.*spec.member);
  }
  return text;
}

}  // namespace kernelgate::xpu
