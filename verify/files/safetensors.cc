#include "verify/files/safetensors.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reports/model/atomic_file.h"
#include "text/text.h"

namespace kernelgate::verify {
namespace {

using Json = nlohmann::json;

/// The format's own limit.
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;
constexpr std::uint64_t kLengthBytes = 8;

std::vector<std::int64_t> counts(const Json& entry, const char* key) {
  const Json& list = entry.at(key);
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<std::int64_t>() >= 0;
  };
  if (!list.is_array() || !std::ranges::all_of(list, is_count)) {
    throw Error(fmt::format("the header has a '{}' that is not a list of counts", key));
  }
  return list.get<std::vector<std::int64_t>>();
}

/// Up to five names, those that share the longest start or end with `wanted` first.
std::string nearest(std::vector<std::string> names, const std::string& wanted) {
  constexpr std::size_t kShown = 5;
  const auto likeness = [&wanted](const std::string& name) {
    const auto start = std::ranges::mismatch(name, wanted).in1 - name.begin();
    const auto end =
        std::mismatch(name.rbegin(), name.rend(), wanted.rbegin(), wanted.rend()).first;
    return start + (end - name.rbegin());
  };
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return std::pair(-likeness(name), std::string_view(name));
  });
  const std::size_t count = names.size();
  names.resize(std::min(count, kShown));
  return listed(names) + (count > kShown ? fmt::format(" and {} more", count - kShown) : "");
}

}  // namespace

void refuse_tensor_name(const std::string& name, std::vector<std::string> names) {
  throw Error(
      (name.empty() ? "name a tensor, as FILE:TENSOR" : "there is no tensor " + in_quotes(name)) +
      "; the file holds " + nearest(std::move(names), name));
}

SafetensorsReader::SafetensorsReader(BinaryFile& file) : file_(file) {
  if (file.starts_with("PK\x03\x04")) {
    throw Error(
        "this is a zip archive, such as .npz or .pt; save the tensor as .npy or safetensors");
  }
  if (file.starts_with("version https://git-lfs")) {
    throw Error("this is a Git LFS pointer; fetch the real file with `git lfs pull`");
  }
  if (file.size() > kLengthBytes && file.read(kLengthBytes, 1, "the header") != "{") {
    throw Error("this is not a safetensors file: no JSON header starts at byte 8");
  }
  const std::uint64_t length = file.read_little_endian(0, kLengthBytes, "the header's length");
  if (length > kMaxHeaderBytes) {
    throw Error(
        fmt::format("a header of {} bytes is over the limit of {}", length, kMaxHeaderBytes));
  }
  try {
    parse_header(file.read(kLengthBytes, length, "the header"), kLengthBytes + length);
  } catch (const Json::exception& error) {
    throw Error(std::string("the header is not that of a safetensors file: ") + error.what());
  }
}

void SafetensorsReader::parse_header(const std::string& text, std::uint64_t data_offset) {
  const Json header = Json::parse(text);
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      if (!entry.is_null()) metadata_ = entry.get<Metadata>();
      continue;
    }
    const std::vector<std::int64_t> range = counts(entry, "data_offsets");
    if (range.size() != 2 || range[0] > range[1]) {
      throw Error("tensor " + in_quotes(name) + " has data_offsets that are not a range");
    }
    const Entry& added =
        entries_[name] = {entry.at("dtype").get<std::string>(), counts(entry, "shape"),
                          data_offset + range[0], static_cast<std::uint64_t>(range[1] - range[0])};
    // A download that stopped early is refused even if the wanted tensor did arrive.
    file_.require(added.offset, added.bytes, "tensor " + in_quotes(name));
  }
}

std::vector<std::string> SafetensorsReader::names() const {
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    all.push_back(name);
  }
  return all;
}

Tensor SafetensorsReader::read(const std::string& name) {
  const std::string what = "tensor " + in_quotes(name);
  const auto found = entries_.find(name);
  if (found == entries_.end()) refuse_tensor_name(name, names());
  const Entry& entry = found->second;
  const detail::TypeRow& row = find_named(detail::kTypeRows, "type of " + what + ":", entry.dtype,
                                          &detail::TypeRow::safetensors);
  // The file counts the numbers that are packed into an element.
  std::vector extents = entry.extents;
  if (!extents.empty()) extents.back() /= row.lanes;
  const TensorType type{detail::dtype_of(row), Shape(extents)};
  if (static_cast<std::uint64_t>(type.bytes()) != entry.bytes) {
    throw Error(fmt::format("{} has {} bytes, and {} of shape {} takes {}", what, entry.bytes,
                            entry.dtype, to_string(type.shape), type.bytes()));
  }
  return file_.read(entry.offset, type, what);
}

std::map<std::string, std::string> read_checkpoint_index(BinaryFile& file) {
  if (file.size() > kMaxHeaderBytes) throw Error("an index of over 100 MB is not read");
  try {
    return Json::parse(file.read(0, file.size(), "the index")).at("weight_map");
  } catch (const Json::exception& error) {
    throw Error(std::string("this is not a checkpoint's index, which has a weight_map: ") +
                error.what());
  }
}

void write_safetensors(const std::filesystem::path& path, const Metadata& metadata,
                       const std::map<std::string, Tensor>& tensors) {
  // The widest elements go first, so that every tensor is aligned for a reader that maps the file.
  std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
  std::ranges::sort(ordered, {}, [](const auto& entry) {
    return std::pair(-size_of(entry.second.dtype()), std::string_view(entry.first));
  });
  Json header{{"__metadata__", metadata}};
  std::vector<std::string_view> pieces(2);
  std::int64_t offset = 0;
  for (const auto& [name, tensor] : ordered) {
    const detail::TypeRow& row = detail::row_of(tensor.dtype());
    std::vector extents(tensor.shape().extents().begin(), tensor.shape().extents().end());
    if (!extents.empty()) extents.back() *= row.lanes;
    header[name] = {{"dtype", row.safetensors},
                    {"shape", extents},
                    {"data_offsets", {offset, offset + tensor.bytes()}}};
    pieces.emplace_back(tensor.data<char>(), tensor.bytes());
    offset += tensor.bytes();
  }
  std::string text = header.dump();
  text.append(-text.size() % kLengthBytes, ' ');
  const std::uint64_t length = text.size();
  pieces[0] = {reinterpret_cast<const char*>(&length), kLengthBytes};
  pieces[1] = text;
  reports::write_atomically(path, pieces);
}

}  // namespace kernelgate::verify
