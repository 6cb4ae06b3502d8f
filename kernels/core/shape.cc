#include "kernelgate/shape.h"

#include "text/text.h"

namespace kernelgate {

Shape::Shape(std::span<const std::int64_t> extents) : rank_(extents.size()) {
  // Leaves room to multiply any product of extents by an element's size.
  constexpr std::int64_t kMaxElements = std::int64_t{1} << 56;
  if (rank_ > kMaxRank) {
    throw Error("a shape of rank " + std::to_string(rank_) + " is over the limit of " +
                std::to_string(kMaxRank));
  }
  std::ranges::copy(extents, extents_.begin());
  std::int64_t without_zeros = 1;
  for (const std::int64_t extent : extents) {
    if (extent < 0) throw Error("shape " + to_string(*this) + " has a negative extent");
    if (extent > kMaxElements / without_zeros) {
      throw Error("shape " + to_string(*this) + " is over the limit of 2^56 elements");
    }
    without_zeros *= std::max<std::int64_t>(extent, 1);
    elements_ *= extent;
  }
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape.extents()) {
    text.append(text.empty() ? "" : "x").append(std::to_string(extent));
  }
  return text.empty() ? "scalar" : text;
}

Shape parse_shape(std::string_view text) {
  if (same_name(text, "scalar") || text == "()") return {};
  std::string_view body = trimmed(text, " ()[]");
  if (body.ends_with(',')) body.remove_suffix(1);
  std::vector<std::int64_t> extents;
  for (const std::string_view piece : split(body, "xX,")) {
    const auto extent = parse_number<std::int64_t>(trimmed(piece));
    if (!extent) throw Error(in_quotes(text) + " is not a shape; write it like 4096x1024");
    extents.push_back(*extent);
  }
  return Shape(extents);
}

}  // namespace kernelgate
