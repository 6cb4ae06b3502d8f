#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

#include "kernelgate/error.h"
#include "kernelgate/tensor.h"

namespace kernelgate::verify {

/// A file read by byte ranges. Each failure throws Error, whose message leaves out the file's name.
class BinaryFile {
 public:
  explicit BinaryFile(const std::filesystem::path& path);

  std::uint64_t size() const { return size_; }
  bool starts_with(std::string_view magic);

  /// `what` names the range in the message if the file is too short for it.
  void require(std::uint64_t offset, std::uint64_t bytes, std::string_view what) const;
  std::string read(std::uint64_t offset, std::uint64_t bytes, std::string_view what);
  std::uint64_t read_little_endian(std::uint64_t offset, std::uint64_t bytes,
                                   std::string_view what);
  Tensor read(std::uint64_t offset, const TensorType& type, std::string_view what);

 private:
  void read_into(void* to, std::uint64_t offset, std::uint64_t bytes);

  std::ifstream stream_;
  std::uint64_t size_ = 0;
};

/// Returns work(), and puts the file's name in front of any Error from it.
template <class Work>
auto about_file(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(path.string() + ": " + error.what());
  }
}

}  // namespace kernelgate::verify
