#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernelgate/tensor.h"

namespace kernelgate::verify {

/// Arguments by name. One that is not a list has one tensor.
using Tensors = std::map<std::string, std::vector<Tensor>, std::less<>>;

}  // namespace kernelgate::verify
