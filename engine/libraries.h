// Inspects plug-in libraries without loading them.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace kernelgate::engine {

/// Throws Error for a file that is missing, empty or unreadable.
bool is_library(const std::string& path);

/// Hashes the whole file.
std::uint64_t digest_of_library(const std::string& path);

/// A process loads one library of each name. Throws Error if two plug-ins need different ones under
/// one name, since the second would then run the first one's code.
void require_compatible(std::span<const std::string> plugins);

}  // namespace kernelgate::engine
