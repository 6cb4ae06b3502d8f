#pragma once

#include <string>
#include <string_view>

namespace kernelgate::emulation {

/// `Drop<float>` from `… [with Kernel = kernelgate::xpu::{anonymous}::Drop<float>; …]`.
std::string name_in(std::string_view signature);

/// The name of a kernel's type, without this project's namespaces.
template <class Kernel>
std::string kernel_name() {
  return name_in(__PRETTY_FUNCTION__);
}

}  // namespace kernelgate::emulation
