#pragma once

#include <map>
#include <string>
#include <vector>

#include "verify/files/binary_file.h"

namespace kernelgate::verify {

using Metadata = std::map<std::string, std::string>;

/// Reads the header at once, and a tensor only when asked for it.
class SafetensorsReader {
 public:
  explicit SafetensorsReader(BinaryFile& file);

  const Metadata& metadata() const { return metadata_; }
  std::vector<std::string> names() const;
  /// An unknown name throws Error, listing the nearest ones.
  Tensor read(const std::string& name);

 private:
  struct Entry {
    std::string dtype;
    std::vector<std::int64_t> extents;
    std::uint64_t offset;
    std::uint64_t bytes;
  };
  void parse_header(const std::string& text, std::uint64_t data_offset);

  BinaryFile& file_;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

/// Throws Error for a name that is empty or not among `names`, listing the nearest.
[[noreturn]] void refuse_tensor_name(const std::string& name, std::vector<std::string> names);

/// Reads a checkpoint's `model.safetensors.index.json`: the file that holds each tensor, relative
/// to the index's folder.
std::map<std::string, std::string> read_checkpoint_index(BinaryFile& file);

/// Writes host tensors, atomically.
void write_safetensors(const std::filesystem::path& path, const Metadata& metadata,
                       const std::map<std::string, Tensor>& tensors);

}  // namespace kernelgate::verify
