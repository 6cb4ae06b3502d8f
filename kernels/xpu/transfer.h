#pragma once

#include "kernels/xpu/driver.h"

namespace kernelgate::xpu {

enum class Transfer : std::uint8_t { none, copy, zero };

/// Copies floating-point tensors bit for bit, zeroes `to`, or does nothing, by a flag that may be
/// on the device. A copy in place touches no memory. It takes its scratch memory before it writes.
void transfer(Driver& driver, std::span<const Tensor> from, std::span<const Tensor> to, Flag flag,
              Transfer if_set, Transfer if_clear);

}  // namespace kernelgate::xpu
