#pragma once

#include <limits>

#include "kernels/core/float_kernels.h"

namespace kernelgate {

/// The smallest value of C that rounds to infinity in T.
template <class T>
constexpr Compute<T> first_overflow() {
  if constexpr (std::is_same_v<T, Float16>) {
    return 65520.0F;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return 0x1.FFp127F;
  } else {
    return std::numeric_limits<T>::infinity();
  }
}

}  // namespace kernelgate
