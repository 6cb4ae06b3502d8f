#include "verify/cases/sweep.h"

#include <algorithm>
#include <set>

#include "text/hash.h"
#include "text/text.h"
#include "verify/cases/input_maker.h"

#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

/// Past so many operations, a user's shape gets few cases, because each takes a noticeable time.
constexpr double kLargeCase = 1 << 17;

template <class Items>
const auto& pick(const Items& items, std::uint64_t hash) {
  return items[hash % items.size()];
}

class Sweep {
 public:
  Sweep(const Operator& op, DType dtype) : op_(op), dtype_(dtype), axes_(op.cases.axes(dtype)) {
    placements_ = {"", "misaligned", "streamed", "misaligned/streamed"};
    const auto replaces = [](const OutputSpec& output) { return !output.replaces.empty(); };
    if (std::ranges::any_of(op.schema->outputs, replaces)) {
      placements_.insert(placements_.end(), {"in_place", "in_place/misaligned/streamed"});
    }
  }

  std::span<const Pattern> patterns() const { return patterns_for(dtype_); }

  Shape nearest(const Shape& shape) const { return op_.dimensions->nearest(shape); }

  Case ordinary(const Shape& shape, const Pattern& data) const {
    Case result{&op_, dtype_, shape, &data};
    for (const Axis& axis : axes_) {
      add_options(result.options, axis.front());
    }
    return result;
  }

  void add_ordinary(const Shape& shape) { cases_.push_back(ordinary(shape, patterns().front())); }

  void add_ordinary(const Shape& shape, const Pattern& data, std::string_view options = {}) {
    add_options(cases_.emplace_back(ordinary(shape, data)).options, options);
  }

  void add_corner(std::string_view corner) {
    const std::vector<std::string_view> fields = split(corner, "/");
    add_ordinary(parse_shape(fields[0]), pattern_named(dtype_, fields[1]),
                 corner.substr(fields[0].size() + 1 + fields[1].size()));
  }

  /// The ordinary variant, in some placement.
  void add_placed(const Shape& shape, const Pattern& data) { place(ordinary(shape, data)); }

  /// Some variant, in some placement; another for each `draw`.
  void add_varied(const Shape& shape, const Pattern& data, std::uint64_t draw = 0) {
    // A tensor with no rows has no other way to be cut into rows.
    if (shape.elements() == 0) {
      add_placed(shape, data);
      return;
    }
    Case result{&op_, dtype_, shape, &data};
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      add_options(result.options,
                  pick(axes_[axis], stable_hash(result.stem(), 64 * draw + axis + 1)));
    }
    place(result);
  }

  /// The same, with some data.
  void add_varied(const Shape& shape) {
    add_varied(shape, pick(patterns(), stable_hash(ordinary(shape, patterns().front()).stem())));
  }

  void add_each_placement(const Shape& shape) {
    for (const std::string& placement : placements_) {
      add_ordinary(shape, patterns().front(), placement);
    }
  }

  /// Each alternative of each axis, with the other axes ordinary.
  void add_each_alternative(const Shape& shape, const Pattern& data) {
    for (std::size_t varied = 0; varied < axes_.size(); ++varied) {
      for (std::size_t alternative = 1; alternative < axes_[varied].size(); ++alternative) {
        Case result{&op_, dtype_, shape, &data};
        for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
          add_options(result.options, axes_[axis][axis == varied ? alternative : 0]);
        }
        place(result);
      }
    }
  }

  /// Every combination of alternatives.
  void add_each_variant(const Shape& shape, const Pattern& data) {
    std::vector<Options> variants(1);
    for (const Axis& axis : axes_) {
      std::vector<Options> crossed;
      for (const Options& variant : variants) {
        for (const std::string& alternative : axis) {
          add_options(crossed.emplace_back(variant), alternative);
        }
      }
      variants = std::move(crossed);
    }
    for (const Options& variant : variants) {
      place({&op_, dtype_, shape, &data, variant});
    }
  }

  /// Repeats the cases so far with each choice of the inputs that may stay on the host.
  void add_each_residence() {
    for (const InputSpec& input : op_.schema->inputs) {
      if (!input.may_be_on_host) continue;
      for (Case copy : std::vector<Case>(cases_)) {
        add_options(copy.options, on_host_switch(input));
        cases_.push_back(std::move(copy));
      }
    }
  }

  std::vector<Case> finish() {
    remove_repeats(cases_);
    return std::move(cases_);
  }

 private:
  void place(Case result) {
    add_options(result.options, pick(placements_, stable_hash(result.id())));
    cases_.push_back(std::move(result));
  }

  const Operator& op_;
  DType dtype_;
  std::vector<Axis> axes_;
  Axis placements_;
  std::vector<Case> cases_;
};

void add_smoke(Sweep& cases, const ShapeSet& shapes, const CaseSpec& spec) {
  const Shape small = cases.nearest({3, 40});
  const Pattern& normal = cases.patterns().front();
  cases.add_ordinary(small);
  cases.add_each_alternative(small, normal);
  cases.add_each_residence();
  for (const std::string& options : spec.rare) {
    cases.add_ordinary(small, normal, options);
  }
  for (const Shape& shape : shapes.whole) {
    cases.add_ordinary(shape);
    cases.add_ordinary(shape, normal, "in_place/misaligned");
  }
}

void add_quick(Sweep& cases, const ShapeSet& shapes, const CaseSpec& spec) {
  for (const std::string& corner : spec.corners) {
    cases.add_corner(corner);
  }
  for (const Shape& shape : shapes.edges) {
    cases.add_ordinary(shape);
    cases.add_varied(shape);
  }
  for (const Pattern& data : cases.patterns()) {
    const std::uint64_t hash = stable_hash(data.name);
    cases.add_placed(shapes.threaded, data);
    cases.add_placed(pick(shapes.ragged, hash), data);
    cases.add_varied(pick(shapes.ragged, hash + 1), data);
    cases.add_each_alternative(cases.nearest({2, 19}), data);
    for (const Shape& shape : shapes.whole) {
      cases.add_ordinary(shape, data);
    }
  }
  cases.add_each_variant(cases.nearest({3, 37}), cases.patterns().front());
  cases.add_each_placement(shapes.threaded);
  for (const Shape& shape : shapes.large) {
    cases.add_placed(shape, cases.patterns().front());
  }
}

void add_full(Sweep& cases, const ShapeSet& shapes) {
  for (const Pattern& data : cases.patterns()) {
    for (const Shape& shape : shapes.edges) {
      cases.add_varied(shape, data);
    }
    cases.add_each_variant(cases.nearest({3, 19}), data);
    cases.add_varied(shapes.threaded, data, 1);
    cases.add_placed(pick(shapes.large, stable_hash(data.name)), data);
  }
  for (const Shape& shape : shapes.larger) {
    cases.add_placed(shape, cases.patterns().front());
  }
}

}  // namespace

Case ordinary_case(const Operator& op, DType dtype, const Shape& shape) {
  return Sweep(op, dtype).ordinary(shape, patterns_for(dtype).front());
}

std::vector<Case> sweep(const Operator& op, DType dtype, Profile profile) {
  const ShapeSet shapes = op.dimensions->sweep_shapes();
  Sweep cases(op, dtype);
  if (profile == Profile::huge) {
    const std::optional<std::string>& options = op.cases.huge;
    if (options && dtype == DType::f16) {
      // Ragged, with its last rows past element 2^31.
      cases.add_ordinary(cases.nearest({524289, 4099}), cases.patterns().front(), *options);
    }
    return cases.finish();
  }
  add_smoke(cases, shapes, op.cases);
  if (profile != Profile::smoke) add_quick(cases, shapes, op.cases);
  if (profile == Profile::full) add_full(cases, shapes);
  return cases.finish();
}

std::vector<Case> study_cases(const Operator& op, DType dtype) {
  if (!is_float(dtype)) return {};
  Sweep cases(op, dtype);
  for (const Study* study : op.cases.studies) {
    cases.add_ordinary(cases.nearest(study->shape), cases.patterns().front(), study->name);
  }
  return cases.finish();
}

std::vector<Case> sweep_shape(const Operator& op, DType dtype, const Shape& shape,
                              Profile profile) {
  Sweep cases(op, dtype);
  cases.add_ordinary(shape);
  const bool is_small = cost_of(ordinary_case(op, dtype, shape)).operations <= kLargeCase;
  if (profile == Profile::full || (profile == Profile::quick && is_small)) {
    cases.add_each_placement(shape);
    cases.add_each_alternative(shape, cases.patterns().front());
    for (const Pattern& data : cases.patterns()) {
      cases.add_placed(shape, data);
    }
  }
  return cases.finish();
}

std::vector<Case> sweep_supplied(const Operator& op, DType dtype, const Shape& shape,
                                 Profile profile) {
  Sweep cases(op, dtype);
  cases.add_ordinary(shape);
  if (profile == Profile::full) {
    cases.add_each_placement(shape);
    cases.add_each_alternative(shape, cases.patterns().front());
  }
  return cases.finish();
}

void remove_repeats(std::vector<Case>& cases) {
  std::set<std::string> seen;
  std::erase_if(cases, [&seen](const Case& one) { return !seen.insert(one.id()).second; });
}

}  // namespace kernelgate::verify
