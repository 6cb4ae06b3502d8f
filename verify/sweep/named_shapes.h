#pragma once

#include "verify/model/operator.h"
#include "verify/model/signature.h"

namespace kernelgate::verify {

/// Makes shapes that an operator's named dimensions admit, and says what they cost in one type.
class NamedShapes {
 public:
  /// With `only`, every shape is that one. Throws ArgumentError if it has the wrong rank.
  NamedShapes(const Operator& op, DType dtype, const std::optional<Shape>& only);

  const std::vector<Dimension>& dimensions() const { return dimensions_; }

  /// Sizes from `first` up that differ, so that a kernel that takes one for another fails.
  Shape each(std::int64_t first) const;
  /// A few vectors along each dimension, or fewer elements if there are many dimensions.
  Shape medium() const;
  Shape with(std::size_t axis, std::int64_t size, const Shape& others) const;
  /// The other dimensions are small.
  Shape with(std::size_t axis, std::int64_t size) const { return with(axis, size, each(small_)); }
  /// Halves the longest size until the work is at most `most`, as far as the dimensions allow.
  Shape halved_to(Shape shape, double most) const;

  /// Doubles the first input's dimensions in turn until it has over so many elements, as far as
  /// they allow.
  Shape grown_past(Shape shape, std::int64_t elements) const;
  /// In Cost::operations.
  double work(const Shape& shape) const;
  /// Why a definition has no graph for the shape; empty if it has one.
  std::string refusal_of(const Shape& shape) const;

 private:
  const Operator& op_;
  DType dtype_;
  std::vector<Dimension> dimensions_;
  /// The size of the other dimensions while one is swept.
  std::int64_t small_ = 3;
};

}  // namespace kernelgate::verify
