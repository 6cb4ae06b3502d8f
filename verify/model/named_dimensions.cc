#include "text/text.h"
#include "verify/model/signature.h"

namespace kernelgate::verify {
namespace {

using Extents = std::vector<std::int64_t>;

class NamedDimensions final : public Dimensions {
 public:
  explicit NamedDimensions(std::shared_ptr<const Signature> signature)
      : signature_(std::move(signature)), dimensions_(signature_->dimensions) {}

  std::string describe() const override {
    return listed(dimensions_, [](const Dimension& dimension) {
      if (dimension.sizes.size() == 1)
        return dimension.name + " = " + std::to_string(dimension.sizes.front());
      if (!dimension.sizes.empty())
        return dimension.name + " (" + std::to_string(dimension.sizes.size()) + " sizes)";
      if (dimension.multiple_of == 1) return dimension.name;
      return dimension.name + " (a multiple of " + std::to_string(dimension.multiple_of) + ")";
    });
  }

  Sizes sizes_for(const Shape& shape, const Call& /*call*/) const override {
    if (shape.rank() != dimensions_.size()) {
      throw ArgumentError(signature_->name, "shape " + to_string(shape),
                          "does not give the sizes of " + describe());
    }
    Sizes sizes;
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      dimensions_[axis].require(signature_->name, shape[axis]);
      sizes[dimensions_[axis].name] = shape[axis];
    }
    return sizes;
  }

  Shape shape_of(const Call& call) const override { return with(sizes_of(call), balanced(1)); }
  Sizes sizes_of(const Call& call) const override { return signature_->sizes_of(call); }

  std::vector<Shape> shapes_with(const Schema& schema, const Tensors& supplied,
                                 const std::vector<Shape>& asked) const override {
    std::vector<std::pair<const Argument*, Shape>> shapes;
    for (const auto& [name, list] : supplied) {
      shapes.emplace_back(&signature_->inputs[schema.input_index(name)], list.front().shape());
    }
    const Sizes known = signature_->sizes_implied_by(shapes);
    for (const Shape& shape : asked) {
      if (shape.rank() != dimensions_.size() || with(known, shape) == shape) continue;
      throw Error("--shape differs from the sizes of --input, which would make it " +
                  to_string(with(known, shape)));
    }
    return asked.empty() ? std::vector{with(known, nearest({67, 131}))} : asked;
  }

  Shape nearest(const Shape& shape) const override {
    if (shape.rank() != dimensions_.size()) return balanced(shape.elements());
    Extents extents(shape.rank());
    std::ranges::transform(dimensions_, shape.extents(), extents.begin(), &Dimension::rounded_up);
    return Shape(extents);
  }

 private:
  /// `shape`, with the sizes that are known in place of its own.
  Shape with(const Sizes& known, const Shape& shape) const {
    Extents extents(shape.extents().begin(), shape.extents().end());
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const auto size = known.find(dimensions_[axis].name);
      if (size != known.end()) extents[axis] = size->second;
    }
    return Shape(extents);
  }

  /// Sizes of 2 or more whose product is about `product`. They differ, so that a kernel that takes
  /// one for another fails. Integers alone choose them, since they go into ids.
  Shape balanced(std::int64_t product) const {
    const auto from = [this](std::int64_t first) {
      Extents extents;
      for (const Dimension& dimension : dimensions_) {
        extents.push_back(dimension.rounded_up(extents.empty() ? first : extents.back() + 1));
      }
      return Shape(extents);
    };
    if (dimensions_.size() == 1) return from(std::max<std::int64_t>(product, 2));
    std::int64_t first = 2;
    const auto can_grow = [&first](const Dimension& dimension) {
      return dimension.sizes.empty() || dimension.sizes.back() > first;
    };
    while (from(first).elements() < product && std::ranges::any_of(dimensions_, can_grow)) {
      ++first;
    }
    return from(first);
  }

  std::shared_ptr<const Signature> signature_;
  const std::vector<Dimension>& dimensions_;
};

}  // namespace

std::shared_ptr<const Dimensions> named_dimensions(std::shared_ptr<const Signature> signature) {
  return std::make_shared<NamedDimensions>(std::move(signature));
}

}  // namespace kernelgate::verify
