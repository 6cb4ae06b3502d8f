#pragma once

#include "verify/model/operator.h"
#include "verify/model/signature.h"

namespace kernelgate::verify {

// In Cost::operations. A size is halved until its case fits, where the dimension allows that.
inline constexpr double kLongCase = 1 << 21;
inline constexpr double kLargestCase = 1 << 23;

/// Makes shapes that an operator's named dimensions admit, and says what they cost in one type.
class NamedShapes {
 public:
  /// In Cost::operations.
  static constexpr double kOrdinaryCase = 1 << 18;

  /// With `only`, every shape is that one. Throws ArgumentError if it has the wrong rank.
  NamedShapes(const Operator& op, DType dtype, const std::optional<Shape>& only, bool is_full);

  const std::vector<Dimension>& dimensions() const { return dimensions_; }

  /// Sizes from `first` up that differ, so that a kernel that takes one for another fails.
  Shape each(std::int64_t first) const;
  /// A few vectors along each dimension, or fewer elements if there are many dimensions.
  const Shape& medium() const { return medium_; }
  Shape with(std::size_t axis, std::int64_t size, const Shape& others) const;
  /// The other dimensions are small.
  Shape with(std::size_t axis, std::int64_t size) const { return with(axis, size, each(small_)); }
  /// Halves the longest size until the work is affordable, as far as the dimensions allow.
  Shape fitted(Shape shape, double most = kOrdinaryCase) const;
  /// Doubles the medium shape's sizes in turn until count(shape) is over `elements`, as far as the
  /// dimensions allow.
  Shape grown_past(std::int64_t elements,
                   const std::function<std::int64_t(const Shape&)>& count) const;

  /// The elements of the first input.
  std::int64_t first_input_at(const Shape& shape) const;
  /// The full profile affords eight times the work.
  double affordable(double work) const { return is_full_ ? 8 * work : work; }
  bool affords(const Shape& shape, double most) const {
    return refusal_of(shape).empty() && work(shape) <= affordable(most);
  }
  /// In Cost::operations.
  double work(const Shape& shape) const;
  /// Why a definition has no graph for the shape; empty if it has one.
  std::string refusal_of(const Shape& shape) const;

 private:
  const Operator& op_;
  DType dtype_;
  bool is_full_;
  std::vector<Dimension> dimensions_;
  /// The size of the other dimensions while one is swept.
  std::int64_t small_ = 3;
  Shape medium_;
};

}  // namespace kernelgate::verify
