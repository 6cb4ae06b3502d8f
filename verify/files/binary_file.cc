#include "verify/files/binary_file.h"

#include <fmt/format.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "verify/execute/memory_limit.h"

namespace kernelgate::verify {

static_assert(std::endian::native == std::endian::little, "tensors are read as they are stored");

BinaryFile::BinaryFile(const std::filesystem::path& path) {
  if (std::filesystem::is_other(path)) throw Error("it is a pipe or a device, not a file");
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (error) throw Error(error.message());
  if (size_ == 0) throw Error("the file is empty");
  stream_.open(path, std::ios::binary);
  if (!stream_) throw Error(std::strerror(errno));
}

bool BinaryFile::starts_with(std::string_view magic) {
  return size_ >= magic.size() && read(0, magic.size(), "its start") == magic;
}

void BinaryFile::require(std::uint64_t offset, std::uint64_t bytes, std::string_view what) const {
  if (offset <= size_ && bytes <= size_ - offset) return;
  throw Error(fmt::format("the file is cut off: it has {} bytes, and {} needs {} from byte {} on",
                          size_, what, bytes, offset));
}

void BinaryFile::read_into(void* to, std::uint64_t offset, std::uint64_t bytes) {
  stream_.seekg(static_cast<std::streamoff>(offset));
  if (!stream_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes))) {
    throw Error("reading failed at byte " + std::to_string(offset));
  }
}

std::string BinaryFile::read(std::uint64_t offset, std::uint64_t bytes, std::string_view what) {
  require(offset, bytes, what);
  std::string text(bytes, '\0');
  read_into(text.data(), offset, bytes);
  return text;
}

std::uint64_t BinaryFile::read_little_endian(std::uint64_t offset, std::uint64_t bytes,
                                             std::string_view what) {
  require(offset, bytes, what);
  std::uint64_t value = 0;
  read_into(&value, offset, bytes);
  return value;
}

Tensor BinaryFile::read(std::uint64_t offset, const TensorType& type, std::string_view what) {
  require(offset, type.bytes(), what);
  // One copy to hold, and at least one more to run on.
  require_memory({.input_bytes = static_cast<double>(type.bytes())}, 1, what);
  Tensor tensor(type.dtype, type.shape);
  read_into(tensor.data(), offset, type.bytes());
  return tensor;
}

}  // namespace kernelgate::verify
