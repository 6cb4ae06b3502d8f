#pragma once

#include <type_traits>

#include "kernelgate/float16.h"

namespace kernelgate {

/// Rounds to the compute type of T, and from there to T.
template <class T, class Real>
T to_nearest(Real value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return to_float16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace kernelgate
