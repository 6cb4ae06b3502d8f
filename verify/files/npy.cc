#include "verify/files/npy.h"

#include <algorithm>
#include <cstring>

#include "text/text.h"

namespace kernelgate::verify {
namespace {

/// NumPy's own default limit.
constexpr std::uint64_t kMaxNpyHeaderBytes = 10000;

/// The header is a Python dictionary. This gives what follows `'key':`.
std::string_view value_of(std::string_view header, const std::string& key) {
  std::size_t at = header.find("'" + key + "'");
  if (at == std::string_view::npos) at = header.find('"' + key + '"');
  if (at != std::string_view::npos) at = header.find(':', at);
  if (at == std::string_view::npos) throw Error("the .npy header has no " + in_quotes(key));
  return trimmed(header.substr(at + 1));
}

struct Encoding {
  DType dtype;
  bool big_endian;
};

Encoding parse_encoding(std::string_view value) {
  const std::vector<std::string_view> pieces = split(value, "'\"");
  if (pieces.size() < 3 || !pieces[0].empty()) throw Error("a structured array is not a tensor");
  const std::string_view code = trimmed(pieces[1], "<>|=");
  std::vector<std::string_view> known;
  for (const detail::TypeRow& row : detail::kTypeRows) {
    if (row.npy.empty()) continue;
    if (code == row.npy) return {detail::dtype_of(row), pieces[1].starts_with('>')};
    known.push_back(row.npy);
  }
  if (code == "V2") throw Error(".npy does not record bfloat16; save it as float32 or safetensors");
  throw Error("element type " + in_quotes(pieces[1]) + " is not one of " + listed(known));
}

Shape parse_tuple(std::string_view value) {
  const std::size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) {
    throw Error("the .npy header's shape is not a tuple");
  }
  return parse_shape(value.substr(0, end + 1));
}

bool parse_truth(std::string_view value) {
  if (value.starts_with("True") || value.starts_with("False")) return value.front() == 'T';
  throw Error("the .npy header's fortran_order is neither True nor False");
}

void swap_bytes(const Tensor& tensor) {
  const std::int64_t size = size_of(tensor.dtype());
  for (std::int64_t at = 0; at < tensor.bytes(); at += size) {
    std::reverse(tensor.data<char>() + at, tensor.data<char>() + at + size);
  }
}

Tensor from_column_major(const Tensor& stored) {
  const Shape& shape = stored.shape();
  const std::int64_t size = size_of(stored.dtype());
  Tensor tensor(stored.dtype(), shape);
  for (std::int64_t from = 0; from < stored.elements(); ++from) {
    std::int64_t rest = from;
    std::int64_t to = 0;
    for (const std::int64_t extent : shape.extents()) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(tensor.data<char>() + to * size, stored.data<char>() + from * size, size);
  }
  return tensor;
}

}  // namespace

Tensor read_npy(BinaryFile& file) {
  const std::uint64_t version = file.read_little_endian(kNpyMagic.size(), 1, "the version");
  if (version < 1 || version > 3) {
    throw Error(".npy version " + std::to_string(version) + " is not one of 1, 2, 3");
  }
  const std::uint64_t length_at = kNpyMagic.size() + 2;
  const std::uint64_t length_bytes = version == 1 ? 2 : 4;
  const std::uint64_t length = file.read_little_endian(length_at, length_bytes, "the header");
  if (length > kMaxNpyHeaderBytes) {
    throw Error("a .npy header of " + std::to_string(length) + " bytes is over the limit of " +
                std::to_string(kMaxNpyHeaderBytes));
  }
  const std::string header = file.read(length_at + length_bytes, length, "the header");
  const Encoding encoding = parse_encoding(value_of(header, "descr"));
  const TensorType type{encoding.dtype, parse_tuple(value_of(header, "shape"))};
  const bool column_major = parse_truth(value_of(header, "fortran_order"));

  const Tensor tensor = file.read(length_at + length_bytes + length, type, "the array");
  if (encoding.big_endian) swap_bytes(tensor);
  return column_major ? from_column_major(tensor) : tensor;
}

}  // namespace kernelgate::verify
