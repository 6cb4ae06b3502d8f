#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string_view>

namespace kernelgate::reports {

/// Throws std::system_error if `path` is plainly not writable. Call it before long work.
void require_writable(const std::filesystem::path& path);

/// Replaces `path` with the pieces end to end, or throws std::system_error and leaves it as it was.
void write_atomically(const std::filesystem::path& path, std::span<const std::string_view> pieces);
void write_atomically(const std::filesystem::path& path, std::string_view text);

/// The same for several files, by name. None is replaced until all are on the disk.
void write_together(const std::filesystem::path& folder,
                    const std::map<std::string, std::string>& files);

}  // namespace kernelgate::reports
