#pragma once

#include <filesystem>

#include "verify/model/case_inputs.h"

namespace kernelgate::verify {

struct CaseFile {
  CaseInputs inputs;
  /// Those that the file holds, which may be none. They are not yet checked in any way.
  Tensors outputs;
};

/// Throws Error, naming the file and the cause, unless the inputs meet the operator's contract.
CaseFile read_case_file(const Operators& operators, const std::filesystem::path& path);

void write_case_file(const CaseFile& contents, const std::filesystem::path& path);

}  // namespace kernelgate::verify
