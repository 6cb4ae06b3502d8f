#include "kernels/xpu/driver.h"

#include <fmt/format.h>

#include "kernelgate/error.h"

namespace kernelgate::xpu {

void check(const Status& status, std::string_view call, std::string_view op) {
  if (status.ok()) return;
  const std::string message = fmt::format("{}{}xpu {}: {}: {}", op, op.empty() ? "" : ": ", call,
                                          name_of(status.code), status.detail);
  if (status.code == Code::not_implemented) throw UnsupportedError(message);
  throw Error(message);
}

std::deque<std::string>& all_kernels() {
  static std::deque<std::string> names;
  return names;
}

}  // namespace kernelgate::xpu
