// The cases of one operator and type, as the rows of the sweep add them. Where it picks among
// alternatives, it does so by a hash of what is already fixed. A list that it picks from must never
// grow, since that would change the picks: add a row instead.
#pragma once

#include <set>

#include "verify/sweep/named_shapes.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {

template <class Items>
const auto& pick(const Items& items, std::uint64_t hash) {
  return items[hash % items.size()];
}

/// The sweeps that a row is part of, as bits.
enum SweepScope : std::uint8_t {
  /// An operator whose case has the shape of its main input, and the same at a user's shape.
  kMain = 1,
  kMainAtShape = 2,
  /// An operator with named dimensions. At a user's shape, each dimension has just that size.
  kNamed = 4,
  /// Either kind on a user's tensors, where there is no data pattern to vary.
  kSupplied = 8,
  /// In place of kNamed, an operator that is traced for each case, so that each shape is costly.
  kPerCase = 16,
};

class CaseList {
 public:
  CaseList(const Operator& of, DType type, const SweepOptions& how);

  const Operator& op;
  const DType dtype;
  const SweepOptions& options;
  const SweepScope scope;
  const std::vector<OptionChoices> axes;
  /// The first is for kMain, and the second for kNamed and kPerCase.
  const ShapeSet shapes;
  const std::unique_ptr<const NamedShapes> named;

  Shape users_shape() const { return options.shape.value_or(Shape()); }
  bool is_full() const { return options.profile == Profile::full; }
  const Pattern& normal() const { return patterns_for(dtype).front(); }
  Shape nearest(const Shape& shape) const { return op.dimensions->nearest(shape); }
  bool may_be_in_place() const;
  bool has_switch(std::string_view name) const {
    return std::ranges::count(op.cases.switches, name) != 0;
  }

  /// The cases that follow came with this edition of the sweep, and share one allowance of time.
  void start_row(int edition, Profile least);
  /// The row's further cases have shapes that the seed chose.
  void mark_seeded() { is_seeded_ = true; }
  /// The row's further cases are added whatever they cost.
  void ignore_costs() { is_cost_ignored_ = true; }

  /// The ordinary variant, with `more` over its own options.
  void add(const Shape& shape, const Pattern& data, std::string_view more = {});
  void add(const Shape& shape, std::string_view more = {}) { add(shape, normal(), more); }
  /// The same for each shape, with each of `more` in turn.
  void cross(const std::vector<Shape>& all, const OptionChoices& more = {""}) {
    cross(all, normal(), more);
  }
  void cross(const std::vector<Shape>& all, const Pattern& data, const OptionChoices& more = {""});
  /// With each of the named patterns, if the type is a floating-point one.
  void add_floats(const Shape& shape, const std::vector<std::string_view>& patterns,
                  const OptionChoices& more = {""});
  /// Takes ids from their shapes on.
  void add_corners(const OptionChoices& corners);
  /// The ordinary variant, in some placement.
  void add_placed(const std::vector<Shape>& all, const Pattern& data);
  /// Some variant, in some placement; another for each `draw`.
  void add_varied(const Shape& shape, const Pattern& data, std::uint64_t draw = 0);
  /// The same, with some data.
  void add_varied(const Shape& shape);

  void add_each_placement(const Shape& shape) { cross({shape}, placements_); }
  /// Each alternative of each axis in some placement, with the other axes ordinary.
  void add_each_alternative(const Shape& shape, const Pattern& data);
  /// Every combination of alternatives, in some placement.
  void add_each_variant(const Shape& shape, const Pattern& data);
  /// Repeats the cases so far with each choice of the inputs that may stay on the host.
  void add_host_scalar_cases();

  /// Counts a case that there is no time for.
  void leave_out() { ++left_out_; }
  /// Leaves out all the cases so far but the first.
  void keep_first(std::size_t count);

  CaseGroup finish();

 private:
  void add(Case description);
  void place(Case description);
  bool admits(const Case& description);

  OptionChoices placements_;
  std::vector<Case> cases_;
  std::set<std::string> ids_;
  /// The ids that a row could not afford. A later one that ignores costs may add them.
  std::set<std::string> too_costly_;
  int edition_ = 1;
  bool is_seeded_ = false;
  bool is_cost_ignored_ = false;
  double spent_in_row_ = 0;
  int cases_in_row_ = 0;
  int left_out_ = 0;
  int refused_ = 0;
  std::string first_refusal_;
  std::vector<std::string> notes_;
};

/// One row of the sweep's table.
struct SweepRow {
  /// The edition of the sweep that added it.
  int edition;
  /// The least profile that has it. `huge` has only its own rows.
  Profile profile;
  /// Some of SweepScope.
  int scopes;
  void (*add)(CaseList&);
};

std::span<const SweepRow> sweep_table();

}  // namespace kernelgate::verify
