#include "verify/model/signature.h"

#include "kernels/core/validator.h"
#include "text/text.h"

namespace kernelgate::verify {
namespace {

/// The first size of `name` at which an axis, which grows with it, reaches `extent`.
std::int64_t solved(const Expression& axis, Sizes sizes, const std::string& name,
                    std::int64_t extent) {
  if (axis.text() == name) return extent;
  std::int64_t low = 0;
  for (std::int64_t high = std::int64_t{1} << 40; low < high;) {
    sizes[name] = (low + high) / 2;
    if (axis.value(sizes) < extent) {
      low = sizes[name] + 1;
    } else {
      high = sizes[name];
    }
  }
  return low;
}

}  // namespace

void Dimension::require(std::string_view op, std::int64_t size) const {
  if (size == rounded_up(size)) return;
  std::string expected = size < least ? "at least " + std::to_string(least)
                                      : "a multiple of " + std::to_string(multiple_of);
  if (!sizes.empty())
    expected = "a size that it is defined for, such as " + std::to_string(rounded_up(size));
  throw ArgumentError(op, name, must_be(expected, std::to_string(size)));
}

std::int64_t Dimension::rounded_up(std::int64_t size) const {
  if (!sizes.empty()) return *std::lower_bound(sizes.begin(), sizes.end() - 1, size);
  return (std::max(size, least) + multiple_of - 1) / multiple_of * multiple_of;
}

TensorType Argument::type_for(const Sizes& sizes, DType storage) const {
  std::vector<std::int64_t> extents(axes.size());
  std::ranges::transform(axes, extents.begin(),
                         [&sizes](const Expression& axis) { return axis.whole(sizes); });
  return {dtype.value_or(storage), Shape(extents)};
}

Sizes Signature::sizes_implied_by(
    const std::vector<std::pair<const Argument*, Shape>>& shapes) const {
  Sizes sizes;
  // Each round may settle a dimension that an axis such as H*D was waiting for.
  for (std::size_t round = 0; round < dimensions.size() && sizes.size() < dimensions.size();
       ++round) {
    for (const auto& [input, shape] : shapes) {
      for (std::size_t axis = 0; axis < std::min(input->axes.size(), shape.rank()); ++axis) {
        std::set<std::string> open = input->axes[axis].names();
        std::erase_if(open,
                      [&sizes](const std::string& dimension) { return sizes.contains(dimension); });
        if (open.size() != 1) continue;
        const std::int64_t size = solved(input->axes[axis], sizes, *open.begin(), shape[axis]);
        sizes[*open.begin()] = size;
      }
    }
  }
  return sizes;
}

Sizes Signature::sizes_implied_by(const Call& call) const {
  std::vector<std::pair<const Argument*, Shape>> shapes;
  for (const Argument& input : inputs) {
    if (input.is_inferred || !call.has_input(input.name)) continue;
    const Shape& shape = shapes.emplace_back(&input, call.input(input.name).shape()).second;
    if (shape.rank() == input.axes.size()) continue;
    throw ArgumentError(name, input.name,
                        must_be("[" + listed(input.axes, &Expression::infix) + "]",
                                "of shape " + to_string(shape)));
  }
  return sizes_implied_by(shapes);
}

std::vector<std::string> Signature::differentiated() const {
  std::vector<std::string> names;
  // Only upstream gradients are inferred.
  if (std::ranges::none_of(inputs, &Argument::is_inferred)) return names;
  for (const Argument& input : inputs) {
    if (std::ranges::count(outputs, "d" + input.name, &Argument::name) != 0)
      names.push_back(input.name);
  }
  return names;
}

Sizes Signature::sizes_of(const Call& call) const {
  Sizes sizes = sizes_implied_by(call);
  for (const Dimension& dimension : dimensions) {
    if (is_drawn) sizes[dimension.name] = dimension.rounded_up(sizes[dimension.name]);
    dimension.require(name, sizes.at(dimension.name));
  }
  for (const Argument& input : inputs) {
    if (!call.has_input(input.name)) continue;
    const std::optional<TensorType> expected = type_of(input, call, sizes);
    if (!expected) throw ArgumentError(name, input.name, "is not used under these attributes");
    if (const DType given = call.input(input.name).dtype(); given != expected->dtype) {
      throw ArgumentError(name, input.name, must_be(name_of(expected->dtype), name_of(given)));
    }
    if (!is_drawn || input.is_inferred) require_shape(call, input.name, expected->shape);
  }
  return sizes;
}

}  // namespace kernelgate::verify
