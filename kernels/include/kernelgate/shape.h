#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace kernelgate {

/// The extents of a dense row-major tensor. The default has rank 0 and one element.
class Shape {
 public:
  static constexpr std::size_t kMaxRank = 12;

  Shape() = default;
  /// Throws Error for a negative extent, a rank over kMaxRank, or more than 2^56 elements.
  explicit Shape(std::span<const std::int64_t> extents);
  Shape(std::initializer_list<std::int64_t> extents)
      : Shape(std::span(extents.begin(), extents.size())) {}

  std::size_t rank() const { return rank_; }
  std::int64_t elements() const { return elements_; }
  std::int64_t operator[](std::size_t axis) const { return extents_[axis]; }
  std::span<const std::int64_t> extents() const { return {extents_.data(), rank_}; }

  bool operator==(const Shape&) const = default;

 private:
  std::array<std::int64_t, kMaxRank> extents_{};
  std::size_t rank_ = 0;
  std::int64_t elements_ = 1;
};

/// `4096x1024`, or `scalar` at rank 0.
std::string to_string(const Shape& shape);

/// Reads `4096x1024`, `4096,1024`, `(4096, 1024)` or `scalar`, or throws Error.
Shape parse_shape(std::string_view text);

}  // namespace kernelgate
