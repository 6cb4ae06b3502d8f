#include "verify/sweep/serving_rows.h"

#include "kernelgate/error.h"
#include "verify/model/definition.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/layout_switches.h"
#include "verify/sweep/named_inputs.h"
#include "verify/sweep/thresholds.h"

namespace kernelgate::verify {
namespace {

bool takes_floats(const CaseList& cases, const Argument& input) {
  return !input.is_inferred && !input.is_plain && is_float(input.dtype.value_or(cases.dtype));
}

}  // namespace

void recorded_call(CaseList& cases) {
  const std::vector<std::int64_t>& sizes = cases.op.definition->case_tracer()->recorded_sizes;
  cases.ignore_costs();
  if (!sizes.empty()) cases.add(Shape(sizes));
}

void sizes_per_case(CaseList& cases) {
  constexpr double kTimesOrdinary = 32;
  const NamedShapes& shapes = *cases.named;
  const double most = std::max(kLargestCase, kTimesOrdinary * shapes.work(shapes.medium()));
  const auto add = [&](const Shape& shape) {
    if (shapes.affords(shape, most)) cases.add(shape);
  };
  add(shapes.each(1));
  for (const std::int64_t size : {1, 17, 65, 2, 16, 33, 129, 64, 257, 3, 31, 128, 1025, 4099}) {
    for (std::size_t axis = 0; axis < shapes.dimensions().size(); ++axis) {
      add(shapes.with(axis, size));
    }
  }
  for (const std::int64_t size : {18, 35, 131}) {
    add(shapes.each(size));
  }
}

void listed_sizes(CaseList& cases) {
  constexpr std::size_t kLongestList = 256;
  const NamedShapes& shapes = *cases.named;
  cases.ignore_costs();
  for (std::size_t axis = 0; axis < shapes.dimensions().size(); ++axis) {
    const std::vector<std::int64_t>& list = shapes.dimensions()[axis].sizes;
    for (std::size_t at = 0; at < list.size() && list.size() <= kLongestList; ++at) {
      if (cases.scope == kPerCase) {
        cases.add(shapes.with(axis, list[at], shapes.medium()));
      } else if (const Shape shape = shapes.with(axis, list[at]);
                 shapes.refusal_of(shape).empty()) {
        cases.add(shape);
      }
    }
  }
}

void long_and_hard(CaseList& cases) {
  constexpr std::int64_t kLong = 131;
  const NamedShapes& shapes = *cases.named;
  const double most = std::max(kLargestCase, 8 * shapes.work(shapes.medium()));
  for (const char* pattern : {"near_one", "small", "ramp"}) {
    for (std::size_t axis = 0; axis < shapes.dimensions().size(); ++axis) {
      const Shape shape = shapes.fitted(shapes.with(axis, kLong), most);
      for (const Argument& input : cases.op.signature->inputs) {
        if (takes_floats(cases, input)) cases.add_floats(shape, {pattern}, {data_switch(input)});
      }
    }
  }
}

void varied_integers(CaseList& cases) {
  constexpr std::int64_t kManyRepeats = 1544;
  const NamedShapes& shapes = *cases.named;
  const auto has = [&](std::initializer_list<Role> roles) {
    return std::ranges::any_of(cases.op.signature->inputs, [&](const Argument& input) {
      return std::ranges::count(roles, input.role) != 0;
    });
  };
  OptionChoices switches;
  if (has({Role::offsets, Role::counts})) switches.emplace_back(kEmptySegments);
  if (has({Role::offsets, Role::counts, Role::lengths})) switches.emplace_back(kShortSegments);
  if (has({Role::indices, Role::index_rows}))
    switches.insert(switches.end(), {std::string(kSkewedIndices), std::string(kSameIndices)});
  cases.cross({shapes.medium()}, switches);
  for (std::size_t axis = 0; axis < shapes.dimensions().size() && !switches.empty(); ++axis) {
    cases.cross({shapes.fitted(shapes.with(axis, kManyRepeats), kLargestCase)}, switches);
  }
}

void nan_in_unused(CaseList& cases) {
  if (!cases.op.definition || !cases.options.is_for_functions) return;
  try {
    const CaseInputs inputs = make_case_inputs(
        ordinary_case(cases.op, cases.dtype, cases.named->medium()), cases.options.seed);
    if (cases.op.definition->unused_elements(inputs.call()).empty()) return;
  } catch (const ArgumentError&) {
    return;
  }
  const std::string nan(kNanInUnused);
  cases.add(cases.named->medium(), nan);
  if (cases.has_switch(kOtherIndices))
    cases.add(cases.named->medium(), nan + "/" + std::string(kOtherIndices));
}

void at_thresholds(CaseList& cases) {
  const Shape& shape = cases.named->medium();
  if (!cases.op.definition || !is_float(cases.dtype) || !cases.named->refusal_of(shape).empty())
    return;
  const CaseInputs outline = placeholder_inputs(ordinary_case(cases.op, cases.dtype, shape));
  const Sizes sizes = cases.op.dimensions->sizes_for(shape, outline.call());
  if (thresholds_in(*cases.op.definition->plan(outline.call(), sizes)).empty()) return;
  for (const Argument& input : cases.op.signature->inputs) {
    if (takes_floats(cases, input))
      cases.add(shape, data_switch(input) + "/" + std::string(kAtThresholds));
  }
}

void batch_invariance(CaseList& cases) {
  const NamedShapes& shapes = *cases.named;
  const auto& dimensions = shapes.dimensions();
  const std::size_t batch =
      std::ranges::find(dimensions, cases.op.signature->invariant, &Dimension::name) -
      dimensions.begin();
  if (batch == dimensions.size()) return;
  cases.add(shapes.medium(), batch_invariance_test().name);
  for (const auto& [rows, others] :
       {std::pair(257, 1024), std::pair(33, 4099), std::pair(1025, 64)}) {
    const Shape shape = shapes.fitted(shapes.with(batch, rows, shapes.each(others)), kLargestCase);
    cases.add(shape, batch_invariance_test().name);
  }
}

void far_rows(CaseList& cases) {
  if (cases.options.layouts == Layouts::dense_only) return;
  const Shape shape = cases.named ? cases.named->medium() : Shape{5, 128};
  cases.cross({shape}, far_row_switches(cases.op, cases.dtype, shape));
}

}  // namespace kernelgate::verify
