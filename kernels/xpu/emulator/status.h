#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace kernelgate::xpu {

enum class Code : std::uint8_t {
  success,
  invalid_parameter,
  runtime_error,
  no_workspace,
  not_implemented
};

constexpr std::string_view name_of(Code code) {
  constexpr std::array<std::string_view, 5> kNames{"success", "invalid parameter", "runtime error",
                                                   "no workspace", "not implemented"};
  return kNames[static_cast<std::size_t>(code)];
}

/// What every call of the device returns.
struct [[nodiscard]] Status {
  Code code = Code::success;
  std::string detail = {};

  bool ok() const { return code == Code::success; }
};

}  // namespace kernelgate::xpu
