// The `model.safetensors.index.json` of a checkpoint that is cut into several files.
#pragma once

#include <map>

#include "verify/files/binary_file.h"

namespace kernelgate::verify {

/// The file that holds each tensor, relative to the index's folder. Throws Error.
std::map<std::string, std::string> read_checkpoint_index(BinaryFile& file);

}  // namespace kernelgate::verify
