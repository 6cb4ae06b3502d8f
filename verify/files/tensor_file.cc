#include "verify/files/tensor_file.h"

#include <ranges>

#include "text/text.h"
#include "verify/files/npy.h"
#include "verify/files/safetensors.h"

namespace kernelgate::verify {
namespace {

/// Both halves may hold colons, so the file is the longest start that exists.
std::pair<std::string, std::string> split_source(const std::string& source) {
  std::error_code ignored;
  std::size_t end = source.size();
  while (!std::filesystem::exists(source.substr(0, end), ignored) && end > 0) {
    const std::size_t colon = source.rfind(':', end - 1);
    if (colon == std::string::npos) break;
    end = colon;
  }
  return {source.substr(0, end), source.substr(std::min(end + 1, source.size()))};
}

bool is_index(const std::filesystem::path& path) {
  return same_name(path.extension().native(), ".json");
}

Tensor read_through_index(const std::filesystem::path& path, BinaryFile& index,
                          const std::string& name) {
  const std::map<std::string, std::string> files = read_checkpoint_index(index);
  if (!files.contains(name)) {
    const auto names = std::views::keys(files);
    refuse_tensor_name(name, {names.begin(), names.end()});
  }
  const std::filesystem::path shard = path.parent_path() / files.at(name);
  return about_file(shard, [&] {
    BinaryFile file(shard);
    return SafetensorsReader(file).read(name);
  });
}

}  // namespace

Tensor read_tensor(const std::string& source) {
  const auto parts = split_source(source);
  const std::string& name = parts.second;
  return about_file(parts.first, [&] {
    BinaryFile file(parts.first);
    if (file.starts_with(kNpyMagic)) {
      if (!name.empty()) throw Error("a .npy file holds one unnamed array; leave out :" + name);
      return read_npy(file);
    }
    if (is_index(parts.first)) return read_through_index(parts.first, file, name);
    SafetensorsReader reader(file);
    const std::vector<std::string> names = reader.names();
    return reader.read(name.empty() && names.size() == 1 ? names.front() : name);
  });
}

bool holds_tensors(const std::string& path) {
  try {
    BinaryFile file(path);
    if (path.ends_with(".index.json")) return !read_checkpoint_index(file).empty();
    if (!file.starts_with(kNpyMagic)) SafetensorsReader{file};
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace kernelgate::verify
