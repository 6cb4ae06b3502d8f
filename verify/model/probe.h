#pragma once

#include <cstdint>

namespace kernelgate::verify {

/// The memory probe whose rate is an operator's roofline.
enum class Probe : std::uint8_t { read, fill, copy, update };

}  // namespace kernelgate::verify
