// The ways in which a framework's tensor may lie in memory, other than dense and row-major.
#pragma once

#include <vector>

#include "kernelgate/tensor.h"

namespace kernelgate::verify {

enum class Layout : std::uint8_t {
  /// The last two axes are swapped in memory.
  transposed,
  /// The first two are, which leaves the rows dense from rank 3.
  permuted,
  /// The second axis is the innermost.
  channels_last,
  /// The middle third of longer rows, and all but one of each other inner axis.
  sliced,
  /// Two of those at once.
  transposed_sliced,
  channels_last_sliced,
  /// Every second element of the last axis.
  stepped,
  /// Dense, but not at the start of its storage.
  offset,
  /// The same for a scalar, with the rank of 0 that indexing a vector gives.
  indexed,
  /// A negative stride on the last axis, and on the first.
  reversed,
  reversed_rows,
  /// Rows so far apart that the last starts past element 2^31, though the stride is below that.
  far_rows,
  /// A stride of 0 on every axis, on the first, and on the last.
  broadcast,
  broadcast_rows,
  broadcast_columns
};

inline constexpr std::array<std::string_view, 15> kLayoutNames{
    "transposed",           "permuted", "channels_last", "sliced",         "transposed_sliced",
    "channels_last_sliced", "stepped",  "offset",        "indexed",        "reversed",
    "reversed_rows",        "far_rows", "broadcast",     "broadcast_rows", "broadcast_columns"};

/// Stands for every input in a layout's switch.
inline constexpr std::string_view kAllInputs = "all";

/// `x_transposed`.
inline std::string layout_switch(std::string_view input, Layout layout) {
  return std::string(input).append("_").append(kLayoutNames[static_cast<std::size_t>(layout)]);
}

constexpr bool is_broadcast(Layout layout) {
  return layout >= Layout::broadcast;
}

/// The layouts that a framework's tensors can have.
enum class Layouts : std::uint8_t { dense_only, forward_strides, any_strides };

constexpr bool admits(Layouts layouts, Layout layout) {
  const bool is_reversed = layout == Layout::reversed || layout == Layout::reversed_rows;
  return layouts >= (is_reversed ? Layouts::any_strides : Layouts::forward_strides);
}

/// Where a tensor's elements are in a buffer. All of it counts elements.
struct Geometry {
  Geometry(Layout layout, const Shape& extents);

  /// The place of the element with this row-major index.
  std::int64_t place_of(std::int64_t index) const;

  Shape shape;
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;
  /// Enough for a kernel that takes the tensor for a dense one to stay inside.
  std::int64_t buffer_elements = 0;
};

// These take host tensors of one type. Where several elements share a place, the last one stays.
void scatter(const Tensor& dense, const Geometry& geometry, const Tensor& buffer);
void gather(const Tensor& buffer, const Geometry& geometry, const Tensor& dense);

/// The values that are left of a host tensor in that layout, which a broadcast repeats.
Tensor values_in(Layout layout, const Tensor& dense);

}  // namespace kernelgate::verify
