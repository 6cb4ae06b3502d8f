#pragma once

#include <filesystem>

#include "reports/results.h"

namespace kernelgate::reports {

/// Writes a result file of format 1, atomically.
void write_result_file(const Results& results, const std::filesystem::path& path);

}  // namespace kernelgate::reports
