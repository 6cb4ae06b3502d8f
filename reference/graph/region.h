#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace kernelgate::reference {

using Extents = std::vector<std::int64_t>;

/// Throws Error for a negative extent, or past 2^56 elements.
std::int64_t elements_in(std::span<const std::int64_t> extents);

/// A box of a tensor's elements: along each axis, so many from `first` on.
struct Region {
  Extents first;
  Extents extents;

  static Region all_of(const Extents& whole) { return {Extents(whole.size()), whole}; }
  /// The smallest one that holds the elements from row-major index `low` to `high`.
  static Region spanning(std::span<const std::int64_t> whole, std::int64_t low, std::int64_t high);

  std::int64_t elements() const { return elements_in(extents); }
  /// The row-major index in the whole tensor of the region's element with this one.
  std::int64_t index_in(const Extents& whole, std::int64_t index) const;
  /// Grows to hold `other` too.
  void include(const Region& other);
};

}  // namespace kernelgate::reference
