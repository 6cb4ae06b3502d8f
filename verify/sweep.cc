#include "verify/sweep.h"

#include <algorithm>
#include <set>

#include "kernels/core/text.h"
#include "reports/hash.h"
#include "verify/input_maker.h"
#include "verify/recipe.h"
#include "verify/shapes.h"
#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

/// Past this, a user's shape gets few cases, because each takes a noticeable time.
constexpr std::int64_t kLargeShape = 1 << 17;

template <class Items>
const auto& pick(const Items& items, std::uint64_t hash) {
  return items[hash % items.size()];
}

class Sweep {
 public:
  Sweep(const Schema& schema, DType dtype)
      : schema_(schema), dtype_(dtype), axes_(recipe_for(schema).axes(dtype)) {
    placements_ = {"", "misaligned", "streamed", "misaligned/streamed"};
    const auto replaces = [](const OutputSpec& output) { return !output.replaces.empty(); };
    if (std::ranges::any_of(schema.outputs, replaces)) {
      placements_.insert(placements_.end(), {"in_place", "in_place/misaligned/streamed"});
    }
  }

  std::span<const Pattern> patterns() const { return patterns_for(dtype_); }

  Case ordinary(const Shape& shape, const Pattern& data) const {
    Case result{&schema_, dtype_, shape, &data};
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
    Case result{&schema_, dtype_, shape, &data};
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      add_options(result.options,
                  pick(axes_[axis], reports::stable_hash(result.stem(), 64 * draw + axis + 1)));
    }
    place(result);
  }

  /// The same, with some data.
  void add_varied(const Shape& shape) {
    add_varied(shape,
               pick(patterns(), reports::stable_hash(ordinary(shape, patterns().front()).stem())));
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
        Case result{&schema_, dtype_, shape, &data};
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
      place({&schema_, dtype_, shape, &data, variant});
    }
  }

  /// Repeats the cases so far with each choice of the inputs that may stay on the host.
  void add_each_residence() {
    for (const InputSpec& input : schema_.inputs) {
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
    add_options(result.options, pick(placements_, reports::stable_hash(result.id())));
    cases_.push_back(std::move(result));
  }

  const Schema& schema_;
  DType dtype_;
  std::vector<Axis> axes_;
  Axis placements_;
  std::vector<Case> cases_;
};

void add_smoke(Sweep& cases, const ShapeSet& shapes, const Recipe& recipe) {
  const Shape small{3, 40};
  const Pattern& normal = cases.patterns().front();
  cases.add_ordinary(small);
  cases.add_each_alternative(small, normal);
  cases.add_each_residence();
  for (const std::string& options : recipe.rare) {
    cases.add_ordinary(small, normal, options);
  }
  for (const Shape& shape : shapes.whole) {
    cases.add_ordinary(shape);
    cases.add_ordinary(shape, normal, "in_place/misaligned");
  }
}

void add_quick(Sweep& cases, const ShapeSet& shapes, const Recipe& recipe) {
  for (const std::string& corner : recipe.corners) {
    cases.add_corner(corner);
  }
  for (const Shape& shape : shapes.edges) {
    cases.add_ordinary(shape);
    cases.add_varied(shape);
  }
  for (const Pattern& data : cases.patterns()) {
    const std::uint64_t hash = reports::stable_hash(data.name);
    cases.add_placed(shapes.threaded, data);
    cases.add_placed(pick(shapes.ragged, hash), data);
    cases.add_varied(pick(shapes.ragged, hash + 1), data);
    cases.add_each_alternative({2, 19}, data);
    for (const Shape& shape : shapes.whole) {
      cases.add_ordinary(shape, data);
    }
  }
  cases.add_each_variant({3, 37}, cases.patterns().front());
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
    cases.add_each_variant({3, 19}, data);
    cases.add_varied(shapes.threaded, data, 1);
    cases.add_placed(pick(shapes.large, reports::stable_hash(data.name)), data);
  }
  for (const Shape& shape : shapes.larger) {
    cases.add_placed(shape, cases.patterns().front());
  }
}

}  // namespace

Case ordinary_case(const Schema& schema, DType dtype, const Shape& shape) {
  return Sweep(schema, dtype).ordinary(shape, patterns_for(dtype).front());
}

std::vector<Case> sweep(const Schema& schema, DType dtype, Profile profile) {
  const ShapeSet shapes = shapes_for(recipe_for(schema).layout);
  Sweep cases(schema, dtype);
  if (profile == Profile::huge) {
    const auto options = recipe_for(schema).huge;
    if (options && dtype == DType::f16) {
      cases.add_ordinary(shapes.huge, cases.patterns().front(), *options);
    }
    return cases.finish();
  }
  add_smoke(cases, shapes, recipe_for(schema));
  if (profile != Profile::smoke) add_quick(cases, shapes, recipe_for(schema));
  if (profile == Profile::full) add_full(cases, shapes);
  return cases.finish();
}

std::vector<Case> study_cases(const Schema& schema, DType dtype) {
  if (!is_float(dtype)) return {};
  Sweep cases(schema, dtype);
  for (const Study* study : recipe_for(schema).studies) {
    cases.add_ordinary(study->shape, cases.patterns().front(), study->name);
  }
  return cases.finish();
}

std::vector<Case> sweep_shape(const Schema& schema, DType dtype, const Shape& shape,
                              Profile profile) {
  Sweep cases(schema, dtype);
  cases.add_ordinary(shape);
  if (profile == Profile::full || (profile == Profile::quick && shape.elements() <= kLargeShape)) {
    cases.add_each_placement(shape);
    cases.add_each_alternative(shape, cases.patterns().front());
    for (const Pattern& data : cases.patterns()) {
      cases.add_placed(shape, data);
    }
  }
  return cases.finish();
}

std::vector<Case> sweep_supplied(const Schema& schema, DType dtype, const Shape& shape,
                                 Profile profile) {
  Sweep cases(schema, dtype);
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
