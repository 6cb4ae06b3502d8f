#pragma once

#include <filesystem>

#include "reports/model/results.h"

namespace kernelgate::reports {

/// The text of a result file.
std::string result_json(Results results);

/// Reads the text of a result file. Throws std::runtime_error.
Results read_results(std::istream& stream);

/// Throws std::runtime_error, naming the file and the cause.
Results read_result_file(const std::filesystem::path& path);

}  // namespace kernelgate::reports
