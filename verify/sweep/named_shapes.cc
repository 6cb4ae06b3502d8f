#include "verify/sweep/named_shapes.h"

#include <algorithm>
#include <numeric>

#include "kernelgate/error.h"
#include "verify/model/definition.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {

NamedShapes::NamedShapes(const Operator& op, DType dtype, const std::optional<Shape>& only,
                         bool is_full)
    : op_(op), dtype_(dtype), is_full_(is_full), dimensions_(op.signature->dimensions) {
  if (only) {
    // This refuses a shape of the wrong rank.
    op.dimensions->sizes_for(*only, Call(*op.schema));
    for (std::size_t axis = 0; axis < dimensions_.size(); ++axis) {
      dimensions_[axis].sizes.assign(1, (*only)[axis]);
    }
  }
  if (is_traced_per_case(op)) {
    const std::int64_t usual = op.definition->case_tracer()->usual_size;
    medium_ = each(usual);
    // Python has gone past its first size only if the reference refused that.
    if (usual > 2 * small_ + 1) small_ = usual;
    return;
  }
  if (!only) {
    // A window, such as a convolution's, needs room.
    constexpr auto kSmall = std::to_array<std::int64_t>({3, 8, 16, 32, 64});
    const auto* served = std::ranges::find_if(
        kSmall, [this](std::int64_t size) { return refusal_of(each(size)).empty(); });
    if (served != kSmall.end()) small_ = *served;
  }
  medium_ = fitted(each(std::max<std::int64_t>(small_, dimensions_.size() > 2 ? 7 : 18)));
}

Shape NamedShapes::each(std::int64_t first) const {
  std::vector<std::int64_t> extents;
  extents.reserve(dimensions_.size());
  for (const Dimension& dimension : dimensions_) {
    extents.push_back(dimension.rounded_up(first + (first > 1 ? std::ssize(extents) : 0)));
  }
  // With many dimensions, large sizes for all of them would pass a Shape's limit.
  const double product = std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies());
  return product > 0x1p40 && first > 3 ? each(first / 2) : Shape(extents);
}

Shape NamedShapes::with(std::size_t axis, std::int64_t size, const Shape& others) const {
  std::vector extents(others.extents().begin(), others.extents().end());
  extents[axis] = dimensions_[axis].rounded_up(size);
  return Shape(extents);
}

double NamedShapes::work(const Shape& shape) const {
  return cost_of(ordinary_case(op_, dtype_, shape)).operations;
}

std::string NamedShapes::refusal_of(const Shape& shape) const {
  try {
    op_.cost(op_.dimensions->sizes_for(shape, Call(*op_.schema)), dtype_);
    return {};
  } catch (const ArgumentError& error) {
    return error.what();
  }
}

std::int64_t NamedShapes::first_input_at(const Shape& shape) const {
  const Sizes sizes = op_.dimensions->sizes_for(shape, Call(*op_.schema));
  return op_.signature->inputs.front().type_for(sizes, dtype_).shape.elements();
}

Shape NamedShapes::grown_past(std::int64_t elements,
                              const std::function<std::int64_t(const Shape&)>& count) const {
  Shape shape = medium_;
  for (std::int64_t before = 0; before < count(shape);) {
    before = count(shape);
    for (std::size_t axis = 0; axis < shape.rank() && count(shape) <= elements; ++axis) {
      const std::int64_t now = count(shape);
      const std::int64_t enough = elements / std::max<std::int64_t>(now / shape[axis], 1) + 1;
      const Shape larger = with(axis, std::min(2 * shape[axis] + 1, enough), shape);
      if (count(larger) > now) shape = larger;
    }
  }
  return shape;
}

Shape NamedShapes::fitted(Shape shape, double most) const {
  while (work(shape) > affordable(most)) {
    std::optional<Shape> smaller;
    std::int64_t longest = 0;
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      const Shape halved = with(axis, shape[axis] / 2 + 1, shape);
      if (halved[axis] >= shape[axis] || shape[axis] <= longest) continue;
      if (!refusal_of(halved).empty()) continue;
      longest = shape[axis];
      smaller = halved;
    }
    if (!smaller) break;
    shape = *smaller;
  }
  return shape;
}

}  // namespace kernelgate::verify
