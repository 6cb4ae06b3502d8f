#pragma once

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "kernelgate/tensor.h"

namespace kernelgate::verify {

/// Arguments by name. One that is not a list has one tensor.
using Tensors = std::map<std::string, std::vector<Tensor>, std::less<>>;

/// For host tensors of one type and shape.
inline bool same_bits(const Tensor& a, const Tensor& b) {
  return a.data() == b.data() || a.bytes() == 0 || std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

}  // namespace kernelgate::verify
