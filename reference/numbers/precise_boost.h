#pragma once

#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cstring>

#include "reference/numbers/precise.h"

namespace kernelgate::reference {

using Number = boost::multiprecision::cpp_bin_float_50;

// Without an allocator the number is its bytes: limbs, exponent and sign, and no pointer.
struct Precise::Boost {
  static_assert(sizeof(Number) <= sizeof(Precise) && std::is_trivially_destructible_v<Number>);

  static Number of(const Precise& value) {
    Number number;
    std::memcpy(static_cast<void*>(&number), value.bytes_.data(), sizeof(number));
    return number;
  }

  Number number;
};

}  // namespace kernelgate::reference
