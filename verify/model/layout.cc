#include "verify/model/layout.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace kernelgate::verify {
namespace {

/// The axes from the outermost in memory to the innermost.
std::vector<std::size_t> memory_order(Layout layout, std::size_t rank) {
  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (rank < 2) return order;
  if (layout == Layout::transposed || layout == Layout::transposed_sliced)
    std::swap(order[rank - 2], order[rank - 1]);
  if (layout == Layout::permuted) std::swap(order[0], order[1]);
  if (layout == Layout::channels_last || layout == Layout::channels_last_sliced)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

/// The first axis with three elements, but never the last. Gives the rank if there is none.
std::size_t far_axis_of(const Shape& shape) {
  for (std::size_t axis = 0; axis + 1 < shape.rank(); ++axis) {
    if (shape[axis] >= 3) return axis;
  }
  return shape.rank();
}

bool is_repeated_along(Layout layout, std::size_t axis, std::size_t rank) {
  return layout == Layout::broadcast || (layout == Layout::broadcast_rows && axis == 0) ||
         (layout == Layout::broadcast_columns && axis + 1 == rank);
}

void copy_element(const Tensor& from, std::int64_t source, const Tensor& to, std::int64_t target) {
  const std::int64_t size = size_of(from.dtype());
  std::memcpy(to.data<char>() + target * size, from.data<char>() + source * size, size);
}

}  // namespace

Geometry::Geometry(Layout layout, const Shape& extents)
    : shape(layout == Layout::indexed && extents.elements() == 1 ? Shape() : extents),
      strides(shape.rank()) {
  const std::size_t rank = shape.rank();
  std::vector<std::size_t> order = memory_order(layout, rank);
  const std::size_t far = layout == Layout::far_rows ? far_axis_of(shape) : rank;
  if (far < rank) std::rotate(order.begin(), order.begin() + far, order.begin() + far + 1);
  const bool is_sliced = layout >= Layout::sliced && layout <= Layout::channels_last_sliced;
  std::int64_t span = layout == Layout::stepped ? 2 : 1;
  for (std::size_t place = rank; place-- > 0;) {
    const std::size_t axis = order[place];
    if (is_repeated_along(layout, axis, rank)) continue;
    if (axis == far) {
      // An offset that wraps around then stays in the buffer, and gives a wrong value.
      offset = std::int64_t{1} << 31;
      constexpr std::int64_t kAligned = 1024;
      span = (std::max(span, offset / (shape[axis] - 1)) / kAligned + 1) * kAligned;
    }
    strides[axis] = span;
    const std::int64_t extent = std::max<std::int64_t>(shape[axis], 1);
    const std::int64_t cut = axis + 1 == rank ? 2 * extent : (axis > 0 ? 1 : 0);
    span *= extent + (is_sliced ? cut : 0);
  }
  if (is_sliced || layout == Layout::offset || layout == Layout::indexed)
    offset = rank > 0 ? shape[rank - 1] * strides[rank - 1] : 1;
  if (rank > 0 && (layout == Layout::reversed || layout == Layout::reversed_rows)) {
    const std::size_t axis = layout == Layout::reversed ? rank - 1 : 0;
    offset = std::max<std::int64_t>(shape[axis] - 1, 0) * strides[axis];
    strides[axis] = -strides[axis];
  }
  buffer_elements = offset + std::max(span, shape.elements());
}

std::int64_t Geometry::place_of(std::int64_t index) const {
  std::int64_t place = offset;
  for (std::size_t axis = shape.rank(); axis-- > 0; index /= shape[axis]) {
    place += index % shape[axis] * strides[axis];
  }
  return place;
}

void scatter(const Tensor& dense, const Geometry& geometry, const Tensor& buffer) {
  for (std::int64_t index = 0; index < dense.elements(); ++index) {
    copy_element(dense, index, buffer, geometry.place_of(index));
  }
}

void gather(const Tensor& buffer, const Geometry& geometry, const Tensor& dense) {
  for (std::int64_t index = 0; index < dense.elements(); ++index) {
    copy_element(buffer, geometry.place_of(index), dense, index);
  }
}

Tensor values_in(Layout layout, const Tensor& dense) {
  if (!is_broadcast(layout)) return dense;
  const Geometry geometry(layout, dense.shape());
  const Tensor buffer(dense.dtype(), {geometry.buffer_elements});
  Tensor repeated(dense.dtype(), dense.shape());
  scatter(dense, geometry, buffer);
  gather(buffer, geometry, repeated);
  return repeated;
}

}  // namespace kernelgate::verify
