#pragma once

#include "verify/files/binary_file.h"

namespace kernelgate::verify {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Reads NumPy's .npy, versions 1 to 3, in either byte order and either memory order.
Tensor read_npy(BinaryFile& file);

}  // namespace kernelgate::verify
