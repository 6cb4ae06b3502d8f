// The cases of one built-in operator and type, as a sweep adds them. Where it picks among
// alternatives, it does so by a hash of what is already fixed, so adding a shape or a pattern
// changes no other case's id.
#pragma once

#include "verify/sweep/case.h"

namespace kernelgate::verify {

template <class Items>
const auto& pick(const Items& items, std::uint64_t hash) {
  return items[hash % items.size()];
}

class CaseList {
 public:
  CaseList(const Operator& op, DType dtype);

  const Operator& op() const { return op_; }
  DType dtype() const { return dtype_; }
  const std::vector<OptionChoices>& axes() const { return axes_; }
  std::span<const Pattern> patterns() const { return patterns_for(dtype_); }
  const Pattern& normal() const { return patterns().front(); }
  Shape nearest(const Shape& shape) const { return op_.dimensions->nearest(shape); }
  bool may_be_in_place() const;

  /// The cases that follow came with this edition of the sweep.
  void start_edition(int edition) { edition_ = edition; }

  /// The ordinary variant, with `options` over its own.
  Case& add_ordinary(const Shape& shape, const Pattern& data, std::string_view options = {});
  Case& add_ordinary(const Shape& shape, std::string_view options = {}) {
    return add_ordinary(shape, normal(), options);
  }
  /// Takes an id from its shape on.
  void add_corner(std::string_view corner);
  /// The ordinary variant, in some placement.
  void add_placed(const Shape& shape, const Pattern& data);
  /// Some variant, in some placement; another for each `draw`.
  Case& add_varied(const Shape& shape, const Pattern& data, std::uint64_t draw = 0);
  /// The same, with some data.
  Case& add_varied(const Shape& shape);

  void add_each_placement(const Shape& shape);
  /// Each alternative of each axis, with the other axes ordinary.
  void add_each_alternative(const Shape& shape, const Pattern& data);
  /// Every combination of alternatives.
  void add_each_variant(const Shape& shape, const Pattern& data);
  /// Repeats the cases so far with each choice of the inputs that may stay on the host.
  void add_host_scalar_cases();

  std::vector<Case> finish();

 private:
  Case& add(Case one);
  Case& place(Case one);

  const Operator& op_;
  DType dtype_;
  std::vector<OptionChoices> axes_;
  OptionChoices placements_;
  int edition_ = 1;
  std::vector<Case> cases_;
};

}  // namespace kernelgate::verify
