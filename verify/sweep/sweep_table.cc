// The sweep, as one table. No case is ever taken away, since a stored run would find that it had
// vanished, and new ones go in a new edition.
#include "text/hash.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/case_list.h"
#include "verify/sweep/combinations.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/layout_switches.h"
#include "verify/sweep/named_inputs.h"
#include "verify/sweep/serving_rows.h"

namespace kernelgate::verify {
namespace {

/// How many shapes the seed chooses for each operator and type.
constexpr int kSeededShapes = 8;

/// `rank` extents whose product is under 2^`bits`. Each is as likely to be small as large on a
/// logarithmic scale, and about half are multiples of 8 or more.
std::vector<std::int64_t> seeded_extents(std::size_t rank, int bits, std::uint64_t key) {
  const auto draw = [&key](int count) {
    key = stable_hash("extent", key);
    return static_cast<int>((key >> 20) % count);
  };
  std::vector<std::int64_t> extents(rank);
  for (std::size_t axis = rank; axis-- > 0;) {
    const int length = bits > 0 ? 1 + draw(bits) : 1;
    const std::int64_t extent = (1 << (length - 1)) + draw(1 << (length - 1));
    const std::int64_t multiple = draw(2) == 0 ? 1 : 8 << draw(4);
    extents[axis] = extent < multiple ? extent : extent / multiple * multiple;
    bits -= length;
  }
  return extents;
}

void add_layouts(CaseList& cases, const Shape& shape) {
  cases.cross({shape}, layout_switches(cases.op, cases.dtype, shape, cases.options.layouts));
}

// Rows for an operator whose case has the shape of its main input.

void every_launch(CaseList& cases) {
  const Shape small = cases.nearest({3, 40});
  cases.add(small);
  cases.add_each_alternative(small, cases.normal());
  cases.add_host_scalar_cases();
  cases.cross({small}, cases.op.cases.rare);
  cases.cross(cases.shapes.whole, {"", "in_place/misaligned"});
}

void edges_and_patterns(CaseList& cases) {
  const ShapeSet& shapes = cases.shapes;
  cases.add_corners(cases.op.cases.corners);
  for (const Shape& shape : shapes.edges) {
    cases.add(shape);
    cases.add_varied(shape);
  }
  for (const Pattern& data : patterns_for(cases.dtype)) {
    const std::uint64_t hash = stable_hash(data.name);
    cases.add_placed({shapes.threaded}, data);
    cases.add_placed({pick(shapes.ragged, hash)}, data);
    cases.add_varied(pick(shapes.ragged, hash + 1), data);
    cases.add_each_alternative(cases.nearest({2, 19}), data);
    cases.cross(shapes.whole, data);
  }
  cases.add_each_variant(cases.nearest({3, 37}), cases.normal());
  cases.add_each_placement(shapes.threaded);
  cases.add_placed(shapes.large, cases.normal());
}

void edges_by_patterns(CaseList& cases) {
  for (const Pattern& data : patterns_for(cases.dtype)) {
    for (const Shape& shape : cases.shapes.edges) {
      cases.add_varied(shape, data);
    }
    cases.add_each_variant(cases.nearest({3, 19}), data);
    cases.add_varied(cases.shapes.threaded, data, 1);
    cases.add_placed({pick(cases.shapes.large, stable_hash(data.name))}, data);
  }
  cases.add_placed(cases.shapes.larger, cases.normal());
}

void hard_data(CaseList& cases) {
  for (const Pattern* data : hard_patterns(cases.dtype)) {
    cases.add_placed({pick(cases.shapes.ragged, stable_hash(data->name))}, *data);
    cases.add(pick(cases.shapes.fast_paths, stable_hash(data->name)), *data);
  }
  cases.add_floats({11, 37}, {"inf_then_nan", "both_infs"});
  if (is_float(cases.dtype)) cases.add_corners(cases.op.cases.later_corners);
}

/// With the width, any three choices come together.
void fast_paths(CaseList& cases) {
  const auto& special = cases.op.cases.fast_path_axes;
  std::vector<OptionChoices> axes = special ? special(cases.dtype) : cases.axes;
  cases.cross({cases.shapes.fast_paths.front()}, every_combination(axes));
  // A path of its own has its own loops over tails, over many rows and over long ones.
  for (const std::string& alternative : alternatives_in(axes)) {
    cases.add({1031, 7}, alternative);
    cases.add({1, 8209}, alternative);
  }
  axes.push_back({"", "misaligned"});
  if (cases.may_be_in_place()) axes.back().emplace_back("in_place");
  const std::vector<std::string> variants = every_pair(axes);
  for (const Shape& shape : cases.shapes.fast_paths) {
    cases.cross({shape}, variants);
    // A fast path may have a formula of its own.
    cases.add_floats(shape, {"huge_mean", "small", "outliers", "nan_last"});
  }
}

void real_sizes(CaseList& cases) {
  // Each remainder of a width by 64.
  for (std::int64_t width = 65; width < 128; ++width) {
    cases.add({4, width});
  }
  for (const Shape& shape : cases.shapes.models) {
    cases.add(shape);
    if (shape.elements() < 16384) cases.add_varied(shape);
  }
  const std::string axis_attribute = cases.op.dimensions->axis_attribute();
  for (const Shape& shape : cases.shapes.ranked) {
    cases.add(shape);
    cases.add_varied(shape);
    if (axis_attribute.empty() || shape.elements() == 0) continue;
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      cases.add(shape, axis_attribute + "=" + std::to_string(axis));
    }
  }
  if (is_float(cases.dtype))
    cases.add(cases.shapes.millions.at(static_cast<std::size_t>(cases.dtype)));
}

void views(CaseList& cases) {
  if (cases.options.layouts == Layouts::dense_only) return;
  std::vector<Shape> shapes = cases.shapes.viewed;
  // A square hides a transposition from a check of shapes, an axis of one element may have any
  // stride, and long rows and columns may have paths of their own.
  shapes.insert(shapes.end(), {{32, 32}, {1, 300}, {300, 1}, {5, 1024}, {1031, 7}});
  for (const Shape& shape : shapes) {
    add_layouts(cases, shape);
  }
  // A shortcut for an option may forget the strides that the usual path takes.
  for (const char* layout : {"all_transposed", "all_sliced", "all_stepped"}) {
    cases.add(cases.shapes.threaded, layout);
    for (const std::string& variant : every_pair(cases.axes)) {
      cases.add(shapes.front(), variant + "/" + layout);
    }
  }
}

void launch_limits(CaseList& cases) {
  if (!is_float(cases.dtype)) return;
  cases.add_placed({cases.shapes.millions.begin(), cases.shapes.millions.end()}, cases.normal());
  cases.cross(cases.shapes.launch_limits);
}

void seeded_shapes(CaseList& cases) {
  constexpr int kBits = 16;
  cases.mark_seeded();
  std::uint64_t key =
      stable_hash(name_of(cases.dtype), stable_hash(cases.op.name(), cases.options.seed));
  for (int count = 0; count < kSeededShapes; ++count) {
    key = stable_hash("shape", key);
    const Shape shape(seeded_extents(pick(cases.shapes.viewed, key >> 20).rank(), kBits, key));
    cases.add(shape);
    cases.add_varied(shape);
  }
}

/// Ragged, with its last rows past element 2^31.
void past_32_bits(CaseList& cases) {
  if (cases.op.cases.huge && cases.dtype == DType::f16)
    cases.add({524289, 4099}, *cases.op.cases.huge);
}

void calls_in_a_row(CaseList& cases) {
  cases.ignore_costs();
  for (const MultiCallTest* test : cases.op.cases.multi_call_tests) {
    const bool has_views = test->is_for_views_too && cases.options.layouts != Layouts::dense_only;
    if (is_float(cases.dtype) && has_views)
      cases.add(test->shape, "all_transposed/" + std::string(test->name));
  }
  cases.add(changing_shapes_test().shape, changing_shapes_test().name);
  const MultiCallTest& reuse = same_buffers_test();
  cases.add(reuse.shape, reuse.name);
  cases.add({4, 1024}, reuse.name);
  if (cases.may_be_in_place()) cases.add(reuse.shape, "in_place/" + std::string(reuse.name));
}

// Rows for a user's shape or tensors.

void ordinary_at_shape(CaseList& cases) {
  cases.add(cases.users_shape());
}

void each_choice_at_shape(CaseList& cases) {
  cases.add_each_placement(cases.users_shape());
  cases.add_each_alternative(cases.users_shape(), cases.normal());
}

void choices_and_patterns_at_shape(CaseList& cases) {
  each_choice_at_shape(cases);
  for (const Pattern& data : patterns_for(cases.dtype)) {
    cases.add_placed({cases.users_shape()}, data);
  }
}

double operations_at_shape(const CaseList& cases) {
  return cost_of(ordinary_case(cases.op, cases.dtype, cases.users_shape())).operations;
}

/// Those that find the most come first, since a large shape can have only a few.
void most_telling_at_shape(CaseList& cases) {
  // The operations that the quick profile spends, and the cases that it has whatever they take.
  constexpr double kMostOperations = 1 << 25;
  constexpr double kFewestCases = 6;
  const Shape shape = cases.users_shape();
  // On small values, an epsilon or a threshold decides the result.
  cases.add_floats(shape, {"small"});
  for (const OptionChoices& axis : cases.axes) {
    if (axis.size() > 1) cases.add_floats(shape, {"small"}, {axis[1]});
  }
  cases.add_floats(shape, {"huge_mean", "nan_last", "outliers"});
  cases.add(shape, same_buffers_test().name);
  if (cases.options.layouts != Layouts::dense_only)
    cases.cross({shape}, {"all_transposed", "all_sliced"});
  choices_and_patterns_at_shape(cases);
  add_layouts(cases, shape);
  const double affordable = kMostOperations / std::max(operations_at_shape(cases), 1.0);
  if (!cases.is_full())
    cases.keep_first(static_cast<std::size_t>(std::max(affordable, kFewestCases)));
}

// Rows for named dimensions. Each dimension in turn is long while the others stay small, and each
// input in turn gets the hard data.

/// For one that must pass a limit of the hardware, and so is of no use halved.
constexpr double kCasePastALimit = 1 << 26;

constexpr std::int64_t kRagged = 131;
constexpr std::int64_t kWhole = 1544;
constexpr std::int64_t kPastABlock = 4099;
constexpr std::int64_t kPast16Bits = 65537;
/// 4,096 blocks of 1,024 threads.
constexpr std::int64_t kCappedGrid = 1 << 22;
constexpr std::int64_t kPastALaunch = 8388609;

bool takes(const CaseList& cases, const Argument& input, const Pattern& data) {
  if (input.is_plain) return false;
  if (input.is_inferred || is_float(input.dtype.value_or(cases.dtype))) return true;
  if (cases.op.signature->is_drawn) return false;
  const bool suits_integers = data.name == "zeros" || data.name == "zero_rows" ||
                              data.name == "constant" || data.name == "sorted";
  return suits_integers && !input.example.defined();
}

/// The option, which may be empty, that lays an input's pattern along a dimension, if it has that.
std::optional<std::string> laid_along(const Argument& input, const Dimension& dimension) {
  const auto has_it = [&](const Expression& axis) { return axis.names().contains(dimension.name); };
  if (!input.is_inferred && std::ranges::none_of(input.axes, has_it)) return std::nullopt;
  return input.is_inferred || has_it(input.axes.back()) ? "" : along_switch(dimension);
}

void add_along_each_axis(CaseList& cases, const Argument& input, const Pattern& data,
                         const std::string& options) {
  const NamedShapes& shapes = *cases.named;
  cases.add(shapes.medium(), data, options);
  if (cases.scope == kPerCase) return;
  for (std::size_t axis = 0; axis < shapes.dimensions().size(); ++axis) {
    const auto laid = laid_along(input, shapes.dimensions()[axis]);
    if (!laid) continue;
    const std::string along = options + "/" + *laid;
    cases.add(shapes.fitted(shapes.with(axis, kRagged)), data, along);
    // A lost term shows only beside many others.
    if (data.name.starts_with("spike")) {
      cases.add(shapes.fitted(shapes.with(axis, kPastABlock), kLongCase), data, along);
    } else if (options.empty() || cases.is_full()) {
      cases.add(shapes.fitted(shapes.with(axis, kWhole)), data, along);
    }
  }
}

void named_ordinary(CaseList& cases) {
  const Shape& shape = cases.named->medium();
  if (cases.has_switch(kOwnValues)) cases.add(shape, kOwnValues);
  cases.add(shape);
  cases.cross({shape}, alternatives_in(cases.axes));
  if (cases.options.profile == Profile::smoke) return;
  cases.add(shape, "misaligned");
  if (cases.may_be_in_place()) cases.add(shape, "in_place");
}

/// With some hard data, and some alternative on each axis. The full profile has each pattern.
void add_with_hard_data(CaseList& cases, const Shape& shape) {
  const std::vector<const Pattern*> patterns = hard_patterns(cases.dtype);
  const std::string stem = ordinary_case(cases.op, cases.dtype, shape).stem();
  for (std::size_t index = 0; index < patterns.size(); ++index) {
    if (!cases.is_full() && index != stable_hash(stem) % patterns.size()) continue;
    std::string options = stable_hash(stem, index) % 2 == 0 ? "misaligned" : "";
    for (const OptionChoices& axis : cases.axes) {
      options += "/" + pick(axis, stable_hash(stem + options, index));
    }
    cases.add(shape, *patterns[index], options);
  }
}

/// On either side of each vector, tile and block size; and every size of a short list.
void named_edges(CaseList& cases) {
  constexpr std::size_t kShortList = 32;
  const NamedShapes& shapes = *cases.named;
  std::vector<std::int64_t> edges = around({2, 4, 8, 16, 32, 64, 128, 256, 1024, 2048});
  edges.insert(edges.end(), {0, kPastABlock});
  cases.add(shapes.each(1));
  for (std::size_t axis = 0; axis < shapes.dimensions().size(); ++axis) {
    const std::vector<std::int64_t>& list = shapes.dimensions()[axis].sizes;
    const bool is_listed = !list.empty() && list.size() <= kShortList;
    for (const std::int64_t size : is_listed ? list : edges) {
      const Shape shape =
          is_listed ? shapes.with(axis, size) : shapes.fitted(shapes.with(axis, size), kLongCase);
      cases.add(shape);
      add_with_hard_data(cases, shape);
    }
  }
}

void hard_data_in_first_input(CaseList& cases) {
  for (const Pattern* data : hard_and_corner_patterns(cases.dtype)) {
    add_along_each_axis(cases, cases.op.signature->inputs.front(), *data, "");
  }
}

void hard_data_in_other_inputs(CaseList& cases) {
  const std::vector<Argument>& inputs = cases.op.signature->inputs;
  for (const Pattern* data : hard_and_corner_patterns(cases.dtype)) {
    for (const Argument& input : std::span(inputs).subspan(1)) {
      if (takes(cases, input, *data)) add_along_each_axis(cases, input, *data, data_switch(input));
    }
    if (inputs.size() > 1) cases.add(cases.named->medium(), *data, kDataInAll);
    cases.cross({cases.named->medium()}, *data, alternatives_in(cases.axes));
  }
}

void named_large(CaseList& cases) {
  const NamedShapes& shapes = *cases.named;
  for (const std::int64_t size : {kRagged, std::int64_t{768}, kPastABlock}) {
    cases.add(shapes.fitted(shapes.each(size), size == kRagged ? kLongCase : kLargestCase));
  }
  for (std::size_t axis = 0; axis < shapes.dimensions().size(); ++axis) {
    const Shape shape = shapes.fitted(shapes.with(axis, kPast16Bits), kLargestCase);
    cases.add(shape);
    const auto along = laid_along(cases.op.signature->inputs.front(), shapes.dimensions()[axis]);
    if (!along) continue;
    // These show one running sum over the whole axis.
    cases.add_floats(shape, {"large_first", "large_square_first"}, {*along});
  }
}

/// For a kernel that caps its grid, and has no loop over the rest. One type is enough.
void past_a_grid(CaseList& cases) {
  if (cases.dtype != DType::f32) return;
  const NamedShapes& shapes = *cases.named;
  std::vector all{shapes.grown_past(kCappedGrid, &Shape::elements)};
  for (std::size_t axis = 0; axis < shapes.dimensions().size(); ++axis) {
    all.push_back(shapes.with(axis, kPast16Bits));
  }
  for (const Shape& shape : all) {
    if (shapes.affords(shape, kCasePastALimit)) cases.add(shape);
  }
}

void named_calls_in_a_row(CaseList& cases) {
  cases.add(cases.named->medium(), same_buffers_test().name);
  if (!cases.options.shape) cases.add(cases.named->medium(), changing_shapes_test().name);
}

void named_real_sizes(CaseList& cases) {
  const NamedShapes& shapes = *cases.named;
  const std::vector<std::string> variants = every_pair(cases.axes);
  for (std::size_t axis = 0; axis < shapes.dimensions().size(); ++axis) {
    for (const std::int64_t width : kModelWidths) {
      const Shape shape = shapes.with(axis, width);
      if (shapes.work(shape) <= shapes.affordable(NamedShapes::kOrdinaryCase)) cases.add(shape);
    }
    for (const std::int64_t width : {64, 128, 191, 1024}) {
      cases.cross({shapes.fitted(shapes.with(axis, width))}, variants);
    }
    if (cases.is_full()) cases.add(shapes.fitted(shapes.with(axis, kPastALaunch), kLargestCase));
  }
}

void named_seeded_shapes(CaseList& cases) {
  constexpr int kBits = 18;
  const NamedShapes& shapes = *cases.named;
  cases.mark_seeded();
  std::uint64_t key = stable_hash(name_of(cases.dtype), cases.options.seed);
  for (int count = 0; count < kSeededShapes; ++count) {
    key = stable_hash("shape", key);
    std::vector<std::int64_t> extents = seeded_extents(shapes.dimensions().size(), kBits, key);
    // The first axes get what the last ones leave, so each has its turn at being last.
    if (!extents.empty())
      std::ranges::rotate(extents, extents.begin() + count % std::ssize(extents));
    const Shape shape = shapes.fitted(cases.nearest(Shape(extents)));
    if (shapes.refusal_of(shape).empty()) cases.add(shape);
  }
}

/// A first input of millions of elements, since a kernel may have a path for those in one type.
void millions(CaseList& cases) {
  // Its reference takes several times as long, and few kernels have that type.
  if (cases.dtype == DType::f64 && !cases.is_full()) return;
  const NamedShapes& shapes = *cases.named;
  const auto in_first_input = [&shapes](const Shape& at) { return shapes.first_input_at(at); };
  for (const std::int64_t elements : {kCappedGrid, kCappedGrid / 2}) {
    const Shape shape = shapes.grown_past(elements, in_first_input);
    if (shapes.affords(shape, (elements == kCappedGrid ? 1 : 4) * kCasePastALimit))
      return cases.add(shape);
  }
  cases.leave_out();
}

void structured_data(CaseList& cases) {
  for (const Pattern& data : structured_patterns(cases.dtype)) {
    for (const Argument& input : cases.op.signature->inputs) {
      if (takes(cases, input, data)) add_along_each_axis(cases, input, data, data_switch(input));
    }
  }
}

/// −∞ in two inputs of one rank at once, as in a merge of two states that are both empty.
void masked_pairs(CaseList& cases) {
  const std::vector<Argument>& inputs = cases.op.signature->inputs;
  if (inputs.size() < 3) return;
  const auto may_mask = [&cases](const Argument& input) {
    return !input.is_inferred && !input.is_plain && is_float(input.dtype.value_or(cases.dtype));
  };
  for (const Argument& first : inputs) {
    for (const Argument& second : std::span(&first + 1, inputs.data() + inputs.size())) {
      if (!may_mask(first) || !may_mask(second) || first.axes.size() != second.axes.size())
        continue;
      cases.add_floats(cases.named->medium(), {"leading_inf"},
                       {data_switch(first) + "/" + data_switch(second)});
    }
  }
}

void other_indices(CaseList& cases) {
  if (!cases.has_switch(kOtherIndices)) return;
  const std::string other(kOtherIndices);
  cases.add(cases.named->medium(), other);
  // The indices are drawn anew for each pattern.
  cases.add_floats(cases.named->medium(), {"offset", "outliers", "far_below"},
                   {other, other + "/" + std::string(kDataInAll)});
}

/// Whether the operator is deep, and has weights among its inputs. With weights of ordinary size,
/// each layer would magnify its input, until softmax saturates and f16 overflows.
bool needs_unit_gain(const CaseList& cases) {
  const Shape& shape = cases.named->medium();
  if (!is_float(cases.dtype) || !cases.named->refusal_of(shape).empty()) return false;
  const CaseInputs outline = placeholder_inputs(ordinary_case(cases.op, cases.dtype, shape));
  return !fan_ins_of_weights(outline, cases.op.dimensions->sizes_for(shape, outline.call()))
              .empty();
}

void ordinary_at_unit_gain(CaseList& cases) {
  if (needs_unit_gain(cases)) cases.add(cases.named->medium(), kUnitGain);
}

void more_at_unit_gain(CaseList& cases) {
  if (!needs_unit_gain(cases)) return;
  const NamedShapes& shapes = *cases.named;
  const std::string gain(kUnitGain);
  const Shape wide = shapes.fitted(shapes.each(kRagged), kLargestCase);
  cases.add_floats(wide, {"normal", "small", "offset", "scale_30", "outliers"}, {gain});
  for (const std::string& alternative : alternatives_in(cases.axes)) {
    cases.add(wide, (gain + "/").append(alternative));
  }
  for (std::size_t axis = 0; axis < shapes.dimensions().size(); ++axis) {
    for (const std::int64_t size : {1, 64, 129, 1025}) {
      cases.add(shapes.fitted(shapes.with(axis, size, shapes.medium()), kLongCase), gain);
    }
  }
}

// Rows for both kinds.

/// The operator's own tests of many calls.
void multi_call_tests(CaseList& cases) {
  constexpr double kMostInOneCall = 1 << 23;
  if (cases.options.shape) return;
  cases.ignore_costs();
  for (const MultiCallTest* test : cases.op.cases.multi_call_tests) {
    if (!is_worth_running(*test, cases.op, cases.dtype)) continue;
    const Shape shape =
        cases.scope == kPerCase ? cases.named->medium() : cases.nearest(test->shape);
    if (cases.named && !cases.named->refusal_of(shape).empty()) continue;
    if (cases.named && cases.named->work(shape) > kMostInOneCall) {
      cases.leave_out();
    } else {
      cases.add(shape, test->name);
    }
  }
}

void ties(CaseList& cases) {
  for (const Pattern& data : tie_patterns(cases.dtype)) {
    cases.add(cases.named ? cases.named->medium() : Shape{4, 128}, data);
    if (cases.named && cases.op.signature->inputs.size() > 1)
      cases.add(cases.named->medium(), data, kDataInAll);
  }
}

/// The ordinary case in each manner of calling a function.
void manners(CaseList& cases) {
  if (!cases.options.is_for_functions) return;
  cases.ignore_costs();
  const Shape shape =
      cases.named ? cases.named->medium() : cases.options.shape.value_or(Shape{7, 128});
  cases.cross({shape}, manner_switches(cases.op));
}

constexpr int kAnyNamed = kNamed | kPerCase;

constexpr auto kSweepTable = std::to_array<SweepRow>({
    {1, Profile::smoke, kMain, every_launch},
    {1, Profile::quick, kMain, edges_and_patterns},
    {1, Profile::full, kMain, edges_by_patterns},
    {1, Profile::huge, kMain, past_32_bits},
    {2, Profile::quick, kMain, hard_data},
    {2, Profile::quick, kMain, fast_paths},
    {2, Profile::quick, kMain, real_sizes},
    {2, Profile::quick, kMain, views},
    {2, Profile::full, kMain, launch_limits},
    {2, Profile::quick, kMain, seeded_shapes},

    {1, Profile::smoke, kMainAtShape | kSupplied, ordinary_at_shape},
    {1, Profile::huge, kMainAtShape | kSupplied, ordinary_at_shape},
    {1, Profile::full, kSupplied, each_choice_at_shape},
    {1, Profile::quick, kMainAtShape,
     [](CaseList& cases) {
       if (cases.is_full() || operations_at_shape(cases) <= kLargeCase)
         choices_and_patterns_at_shape(cases);
     }},
    {2, Profile::quick, kMainAtShape, most_telling_at_shape},

    {1, Profile::smoke, kAnyNamed, named_ordinary},
    {4, Profile::smoke, kAnyNamed, ordinary_at_unit_gain},
    {4, Profile::smoke, kPerCase, recorded_call},
    {4, Profile::quick, kAnyNamed, more_at_unit_gain},
    {4, Profile::quick, kAnyNamed, varied_integers},
    {4, Profile::quick, kAnyNamed, nan_in_unused},
    {4, Profile::quick, kAnyNamed, batch_invariance},
    {4, Profile::quick, kPerCase, listed_sizes},
    {4, Profile::quick, kPerCase, sizes_per_case},
    {4, Profile::quick, kPerCase, long_and_hard},
    {1, Profile::quick, kNamed, named_edges},
    {1, Profile::quick, kAnyNamed, hard_data_in_first_input},
    {1, Profile::quick, kAnyNamed, hard_data_in_other_inputs},
    {1, Profile::quick, kNamed, named_large},
    {1, Profile::quick, kNamed, past_a_grid},
    {1, Profile::quick, kAnyNamed, multi_call_tests},
    {1, Profile::quick, kAnyNamed, named_calls_in_a_row},
    {1, Profile::quick, kAnyNamed,
     [](CaseList& cases) { add_layouts(cases, cases.named->medium()); }},
    {1, Profile::quick, kNamed, named_real_sizes},
    {1, Profile::quick, kAnyNamed, named_seeded_shapes},
    {3, Profile::quick, kNamed, millions},

    {3, Profile::quick, kMain | kAnyNamed, ties},
    {3, Profile::quick, kAnyNamed, structured_data},
    {3, Profile::quick, kAnyNamed, masked_pairs},
    {3, Profile::quick, kAnyNamed, other_indices},
    {3, Profile::quick, kMain | kMainAtShape | kAnyNamed, manners},
    {1, Profile::quick, kMain, multi_call_tests},
    {2, Profile::quick, kMain, calls_in_a_row},
    {4, Profile::quick, kAnyNamed, at_thresholds},
    {4, Profile::quick, kMain | kAnyNamed, far_rows},
    {4, Profile::quick, kNamed, listed_sizes},
});

}  // namespace

std::span<const SweepRow> sweep_table() {
  return kSweepTable;
}

}  // namespace kernelgate::verify
