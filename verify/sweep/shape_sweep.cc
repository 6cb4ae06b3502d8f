// The cases on a shape, or on tensors, that the user gives.
#include <fmt/format.h>

#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/case_list.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/layout_switches.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {
namespace {

/// The operations that the quick profile spends on one shape and type, and the cases that it has
/// whatever they take.
constexpr double kShapeBudget = 1 << 25;
constexpr std::size_t kFewestOnAShape = 6;

void add_each_choice(CaseList& cases, const Shape& shape) {
  cases.add_each_placement(shape);
  cases.add_each_alternative(shape, cases.normal());
}

/// Those that find the most, for a shape that can have only a few.
void add_most_telling(CaseList& cases, const Shape& shape, Layouts layouts) {
  if (is_float(cases.dtype())) {
    // On these an epsilon or a threshold decides the result.
    const Pattern& small = pattern_named(cases.dtype(), "small");
    cases.add_ordinary(shape, small);
    for (const OptionChoices& axis : cases.axes()) {
      if (axis.size() > 1) cases.add_ordinary(shape, small, axis[1]);
    }
    for (const char* data : {"huge_mean", "nan_last", "outliers"}) {
      cases.add_ordinary(shape, pattern_named(cases.dtype(), data));
    }
  }
  cases.add_ordinary(shape, same_buffers_test().name);
  if (layouts == Layouts::dense_only) return;
  cases.add_ordinary(shape, "all_transposed");
  cases.add_ordinary(shape, "all_sliced");
}

}  // namespace

CaseGroup sweep_shape(const Operator& op, DType dtype, const Shape& shape,
                      const SweepOptions& options) {
  CaseList cases(op, dtype);
  const double operations = cost_of(cases.add_ordinary(shape)).operations;
  if (options.profile != Profile::quick && options.profile != Profile::full)
    return {cases.finish(), true};
  const auto add_first_edition = [&] {
    add_each_choice(cases, shape);
    for (const Pattern& data : cases.patterns()) {
      cases.add_placed(shape, data);
    }
  };
  // That edition left these out of the quick profile on a large shape.
  if (options.profile == Profile::full || operations <= kLargeCase) add_first_edition();
  cases.start_edition(2);
  add_most_telling(cases, shape, options.layouts);
  add_first_edition();
  for (const std::string& layout : layout_switches(op, dtype, shape, options.layouts)) {
    cases.add_ordinary(shape, layout);
  }
  CaseGroup group{cases.finish(), true};
  const auto affordable = static_cast<std::size_t>(kShapeBudget / std::max(operations, 1.0));
  const std::size_t most = std::max(affordable, kFewestOnAShape);
  if (options.profile != Profile::full && group.cases.size() > most) {
    group.note = fmt::format(
        "note: {} is large, so {} in {} gets {} of its {} cases; the full profile runs them all",
        to_string(shape), op.name(), name_of(dtype), most, group.cases.size());
    group.cases.resize(most);
  }
  std::ranges::move(manner_cases(op, dtype, shape, options), std::back_inserter(group.cases));
  return group;
}

CaseGroup sweep_supplied(const Operator& op, DType dtype, const Shape& shape,
                         const SweepOptions& options) {
  CaseList cases(op, dtype);
  cases.add_ordinary(shape);
  if (options.profile == Profile::full) add_each_choice(cases, shape);
  return {cases.finish(), true};
}

}  // namespace kernelgate::verify
