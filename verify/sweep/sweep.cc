// Each edition's cases come after those of the one before, and none is ever taken away: a stored
// run would find that it had vanished.
#include "verify/sweep/sweep.h"

#include <algorithm>
#include <set>

#include "text/hash.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/case_list.h"
#include "verify/sweep/combinations.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/layout_switches.h"
#include "verify/sweep/seeded_extents.h"

namespace kernelgate::verify {
namespace {

void add_smoke(CaseList& cases, const ShapeSet& shapes, const CaseSpec& spec) {
  const Shape small = cases.nearest({3, 40});
  const Pattern& normal = cases.normal();
  cases.add_ordinary(small);
  cases.add_each_alternative(small, normal);
  cases.add_host_scalar_cases();
  for (const std::string& options : spec.rare) {
    cases.add_ordinary(small, normal, options);
  }
  for (const Shape& shape : shapes.whole) {
    cases.add_ordinary(shape);
    cases.add_ordinary(shape, normal, "in_place/misaligned");
  }
}

void add_quick(CaseList& cases, const ShapeSet& shapes, const CaseSpec& spec) {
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
  cases.add_each_variant(cases.nearest({3, 37}), cases.normal());
  cases.add_each_placement(shapes.threaded);
  for (const Shape& shape : shapes.large) {
    cases.add_placed(shape, cases.normal());
  }
}

void add_full(CaseList& cases, const ShapeSet& shapes) {
  for (const Pattern& data : cases.patterns()) {
    for (const Shape& shape : shapes.edges) {
      cases.add_varied(shape, data);
    }
    cases.add_each_variant(cases.nearest({3, 19}), data);
    cases.add_varied(shapes.threaded, data, 1);
    cases.add_placed(pick(shapes.large, stable_hash(data.name)), data);
  }
  for (const Shape& shape : shapes.larger) {
    cases.add_placed(shape, cases.normal());
  }
}

void add_hard_data(CaseList& cases, const ShapeSet& shapes) {
  for (const Pattern* data : hard_patterns(cases.dtype())) {
    cases.add_placed(pick(shapes.ragged, stable_hash(data->name)), *data);
    cases.add_ordinary(pick(shapes.fast_paths, stable_hash(data->name)), *data);
  }
  if (!is_float(cases.dtype())) return;
  for (const char* data : {"inf_then_nan", "both_infs"}) {
    cases.add_ordinary({11, 37}, pattern_named(cases.dtype(), data));
  }
  for (const std::string& corner : cases.op().cases.later_corners) {
    cases.add_corner(corner);
  }
}

/// With the width, any three choices come together.
void add_fast_paths(CaseList& cases, const ShapeSet& shapes) {
  const auto& own = cases.op().cases.fast_path_axes;
  std::vector<OptionChoices> axes = own ? own(cases.dtype()) : cases.axes();
  for (const std::string& variant : every_combination(axes)) {
    cases.add_ordinary(shapes.fast_paths.front(), variant);
  }
  // A path of its own has its own loops over tails, over many rows and over long ones.
  for (const OptionChoices& axis : axes) {
    for (const std::string& alternative : std::span(axis).subspan(1)) {
      cases.add_ordinary({1031, 7}, alternative);
      cases.add_ordinary({1, 8209}, alternative);
    }
  }
  axes.push_back({"", "misaligned"});
  if (cases.may_be_in_place()) axes.back().emplace_back("in_place");
  const std::vector<std::string> variants = every_pair(axes);
  for (const Shape& shape : shapes.fast_paths) {
    for (const std::string& variant : variants) {
      cases.add_ordinary(shape, variant);
    }
    // A fast path may have a formula of its own.
    for (const char* data : {"huge_mean", "small", "outliers", "nan_last"}) {
      if (is_float(cases.dtype())) cases.add_ordinary(shape, pattern_named(cases.dtype(), data));
    }
  }
}

void add_real_sizes(CaseList& cases, const ShapeSet& shapes) {
  // Each remainder of a width by 64.
  for (std::int64_t width = 65; width < 128; ++width) {
    cases.add_ordinary({4, width});
  }
  for (const Shape& shape : shapes.models) {
    cases.add_ordinary(shape);
    if (shape.elements() < 16384) cases.add_varied(shape);
  }
  const std::string axis_attribute = cases.op().dimensions->axis_attribute();
  for (const Shape& shape : shapes.ranked) {
    cases.add_ordinary(shape);
    cases.add_varied(shape);
    if (axis_attribute.empty() || shape.elements() == 0) continue;
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      cases.add_ordinary(shape, axis_attribute + "=" + std::to_string(axis));
    }
  }
  if (is_float(cases.dtype()))
    cases.add_ordinary(shapes.millions.at(static_cast<std::size_t>(cases.dtype())));
}

void add_views(CaseList& cases, const ShapeSet& shapes, Layouts layouts) {
  std::vector<Shape> all = shapes.viewed;
  // A square hides a transposition from a check of shapes, an axis of one element may have any
  // stride, and long rows and columns may have paths of their own.
  all.insert(all.end(), {{32, 32}, {1, 300}, {300, 1}, {5, 1024}, {1031, 7}});
  for (const Shape& shape : all) {
    for (const std::string& layout : layout_switches(cases.op(), cases.dtype(), shape, layouts)) {
      cases.add_ordinary(shape, layout);
    }
  }
  // A shortcut for an option may forget the strides that the usual path takes.
  for (const char* layout : {"all_transposed", "all_sliced", "all_stepped"}) {
    cases.add_ordinary(shapes.threaded, layout);
    for (const std::string& variant : every_pair(cases.axes())) {
      cases.add_ordinary(shapes.viewed.front(), variant + "/" + layout);
    }
  }
}

void add_seeded_shapes(CaseList& cases, const ShapeSet& shapes, std::uint64_t seed) {
  constexpr int kBits = 16;
  std::uint64_t key = stable_hash(name_of(cases.dtype()), stable_hash(cases.op().name(), seed));
  for (int count = 0; count < kSeededShapes; ++count) {
    key = stable_hash("shape", key);
    const Shape shape(seeded_extents(pick(shapes.viewed, key >> 20).rank(), kBits, key));
    cases.add_ordinary(shape).is_seeded = true;
    cases.add_varied(shape).is_seeded = true;
  }
}

void add_second_edition(CaseList& cases, const ShapeSet& shapes, const SweepOptions& options) {
  cases.start_edition(2);
  add_hard_data(cases, shapes);
  add_fast_paths(cases, shapes);
  add_real_sizes(cases, shapes);
  if (options.layouts != Layouts::dense_only) add_views(cases, shapes, options.layouts);
  if (options.profile == Profile::full && is_float(cases.dtype())) {
    for (const Shape& shape : shapes.millions) {
      cases.add_placed(shape, cases.normal());
    }
    for (const Shape& shape : shapes.launch_limits) {
      cases.add_ordinary(shape);
    }
  }
  add_seeded_shapes(cases, shapes, options.seed);
}

/// The sweep's shapes suit most operators as they are, but not all.
std::vector<Case> finish_with_nearest_shapes(CaseList& list) {
  std::vector<Case> cases = list.finish();
  for (Case& one : cases) {
    one.shape = list.nearest(one.shape);
  }
  remove_repeats(cases);
  return cases;
}

/// A graph takes three times as long in f64 as in another type, and few kernels have that type. So
/// its larger cases, past the first `kept`, are left to the full profile.
void leave_out_slow_doubles(std::vector<Case>& cases, std::size_t kept) {
  const auto is_slow = [](const Case& one) {
    return one.dtype == DType::f64 && one.op->reference.is_graph && !one.is_seeded &&
           cost_of(one).operations > kLargeCase;
  };
  cases.erase(std::remove_if(cases.begin() + kept, cases.end(), is_slow), cases.end());
}

}  // namespace

Case ordinary_case(const Operator& op, DType dtype, const Shape& shape) {
  return CaseList(op, dtype).add_ordinary(shape);
}

std::vector<Case> sweep(const Operator& op, DType dtype, const SweepOptions& options) {
  const ShapeSet shapes = op.dimensions->sweep_shapes();
  CaseList cases(op, dtype);
  if (options.profile == Profile::huge) {
    if (op.cases.huge && dtype == DType::f16) {
      // Ragged, with its last rows past element 2^31.
      cases.add_ordinary(cases.nearest({524289, 4099}), *op.cases.huge);
    }
    return finish_with_nearest_shapes(cases);
  }
  add_smoke(cases, shapes, op.cases);
  if (options.profile == Profile::smoke) return finish_with_nearest_shapes(cases);
  add_quick(cases, shapes, op.cases);
  if (options.profile == Profile::full) add_full(cases, shapes);
  add_second_edition(cases, shapes, options);
  cases.start_edition(3);
  for (const Pattern& data : tie_patterns(dtype)) {
    cases.add_ordinary({4, 128}, data);
  }
  std::vector<Case> all = finish_with_nearest_shapes(cases);
  std::ranges::move(manner_cases(op, dtype, cases.nearest({7, 128}), options),
                    std::back_inserter(all));
  if (options.profile == Profile::quick) {
    leave_out_slow_doubles(all, sweep(op, dtype, {Profile::smoke}).size());
  }
  return all;
}

std::vector<Case> multi_call_cases(const Operator& op, DType dtype, Layouts layouts) {
  CaseList cases(op, dtype);
  for (const MultiCallTest* test : op.cases.multi_call_tests) {
    if (is_worth_running(*test, op, dtype)) cases.add_ordinary(test->shape, test->name);
  }
  cases.start_edition(2);
  for (const MultiCallTest* test : op.cases.multi_call_tests) {
    if (!is_float(dtype) || !test->is_for_views_too || layouts == Layouts::dense_only) continue;
    cases.add_ordinary(test->shape, "all_transposed/" + std::string(test->name));
  }
  cases.add_ordinary(changing_shapes_test().shape, changing_shapes_test().name);
  const MultiCallTest& reuse = same_buffers_test();
  cases.add_ordinary(reuse.shape, reuse.name);
  cases.add_ordinary({4, 1024}, reuse.name);
  if (cases.may_be_in_place())
    cases.add_ordinary(reuse.shape, "in_place/" + std::string(reuse.name));
  return finish_with_nearest_shapes(cases);
}

std::vector<Case> manner_cases(const Operator& op, DType dtype, const Shape& shape,
                               const SweepOptions& options) {
  if (!options.is_for_functions) return {};
  CaseList cases(op, dtype);
  cases.start_edition(3);
  for (const std::string& manner : manner_switches(op)) {
    cases.add_ordinary(shape, manner);
  }
  return cases.finish();
}

void remove_repeats(std::vector<Case>& cases) {
  std::set<std::string> seen;
  std::erase_if(cases, [&seen](const Case& one) { return !seen.insert(one.id()).second; });
}

}  // namespace kernelgate::verify
