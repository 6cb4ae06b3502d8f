#pragma once

#include <string>

#include "kernelgate/tensor.h"

namespace kernelgate::verify {

/// Reads `FILE` or `FILE:TENSOR`, where the file is .npy or safetensors, whatever it is called. The
/// tensor's name may be left out if there is only one. Throws Error, naming the file and the cause.
Tensor read_tensor(const std::string& source);

/// Whether there is a file at `path` that starts as a .npy or safetensors file does.
bool holds_tensors(const std::string& path);

}  // namespace kernelgate::verify
