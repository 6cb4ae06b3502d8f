#include "verify/sweep/case_list.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "text/hash.h"
#include "text/text.h"
#include "verify/model/definition.h"
#include "verify/sweep/combinations.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {
namespace {

SweepScope scope_of(const Operator& op, const SweepOptions& options) {
  if (options.has_supplied_tensors) return kSupplied;
  if (op.signature) return is_traced_per_case(op) ? kPerCase : kNamed;
  return options.shape ? kMainAtShape : kMain;
}

}  // namespace

CaseList::CaseList(const Operator& of, DType type, const SweepOptions& how)
    : op(of),
      dtype(type),
      options(how),
      scope(scope_of(op, options)),
      axes(op.cases.axes(dtype)),
      shapes(op.dimensions->sweep_shapes()),
      named((scope & (kNamed | kPerCase)) != 0
                ? std::make_unique<NamedShapes>(op, dtype, options.shape, is_full())
                : nullptr),
      placements_{"", "misaligned", "streamed", "misaligned/streamed"} {
  if (may_be_in_place())
    placements_.insert(placements_.end(), {"in_place", "in_place/misaligned/streamed"});
}

bool CaseList::may_be_in_place() const {
  return std::ranges::any_of(op.schema->outputs,
                             [](const OutputSpec& output) { return !output.replaces.empty(); });
}

void CaseList::start_row(int edition, Profile least) {
  edition_ = std::max(edition, op.cases.edition);
  is_seeded_ = false;
  is_cost_ignored_ = scope == kMain && least == Profile::smoke;
  spent_in_row_ = 0;
  cases_in_row_ = 0;
}

bool CaseList::admits(const Case& description) {
  // In Cost::operations. Only large fixed sizes come to it.
  const double most_in_a_row = is_full() ? 0x1p34 : 0x1p29;
  constexpr int kFewestInARow = 4;
  if (is_cost_ignored_) return true;
  if (scope == kMain) {
    // A graph takes three times as long in f64 as in another type, and few kernels have that type.
    const bool is_slow = dtype == DType::f64 && op.reference.is_graph && !is_seeded_;
    return !is_slow || options.profile != Profile::quick ||
           cost_of(description).operations <= kLargeCase;
  }
  if (!named) return true;
  // The first case stays, and stops the run with its cause.
  if (const std::string refusal = named->refusal_of(description.shape);
      !refusal.empty() && !cases_.empty()) {
    if (refused_++ == 0) first_refusal_ = refusal;
    return false;
  }
  spent_in_row_ += named->work(description.shape);
  if (++cases_in_row_ <= kFewestInARow || spent_in_row_ <= most_in_a_row) return true;
  too_costly_.insert(description.id());
  leave_out();
  return false;
}

void CaseList::add(Case description) {
  // The table's shapes suit most operators as they are, but not all.
  if (scope == kMain) description.shape = nearest(description.shape);
  description.edition = edition_;
  description.is_seeded = is_seeded_;
  if (is_cost_ignored_ && too_costly_.erase(description.id()) != 0) {
    ids_.erase(description.id());
    --left_out_;
  }
  if (ids_.insert(description.id()).second && admits(description))
    cases_.push_back(std::move(description));
}

void CaseList::place(Case description) {
  add_options(description.options, pick(placements_, stable_hash(description.id())));
  add(std::move(description));
}

void CaseList::add(const Shape& shape, const Pattern& data, std::string_view more) {
  Case description = ordinary_case(op, dtype, shape);
  description.data = &data;
  add_options(description.options, more);
  add(std::move(description));
}

void CaseList::cross(const std::vector<Shape>& all, const Pattern& data,
                     const OptionChoices& more) {
  for (const Shape& shape : all) {
    for (const std::string& variant : more) {
      add(shape, data, variant);
    }
  }
}

void CaseList::add_floats(const Shape& shape, const std::vector<std::string_view>& patterns,
                          const OptionChoices& more) {
  for (const std::string_view name : patterns) {
    if (is_float(dtype)) cross({shape}, pattern_named(dtype, name), more);
  }
}

void CaseList::add_corners(const OptionChoices& corners) {
  for (const std::string_view corner : corners) {
    const std::vector<std::string_view> fields = split(corner, "/");
    add(parse_shape(fields[0]), pattern_named(dtype, fields[1]),
        corner.substr(fields[0].size() + 1 + fields[1].size()));
  }
}

void CaseList::add_placed(const std::vector<Shape>& all, const Pattern& data) {
  for (const Shape& shape : all) {
    Case description = ordinary_case(op, dtype, shape);
    description.data = &data;
    place(std::move(description));
  }
}

void CaseList::add_varied(const Shape& shape, const Pattern& data, std::uint64_t draw) {
  // A tensor with no rows has no other way to be cut into rows.
  if (shape.elements() == 0) return add_placed({shape}, data);
  Case description{&op, dtype, shape, &data};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    add_options(description.options,
                pick(axes[axis], stable_hash(description.stem(), 64 * draw + axis + 1)));
  }
  place(std::move(description));
}

void CaseList::add_varied(const Shape& shape) {
  const Case plain{&op, dtype, shape, &normal()};
  add_varied(shape, pick(patterns_for(dtype), stable_hash(plain.stem())));
}

void CaseList::add_each_alternative(const Shape& shape, const Pattern& data) {
  for (std::size_t varied = 0; varied < axes.size(); ++varied) {
    for (std::size_t alternative = 1; alternative < axes[varied].size(); ++alternative) {
      Case description{&op, dtype, shape, &data};
      for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        add_options(description.options, axes[axis][axis == varied ? alternative : 0]);
      }
      place(std::move(description));
    }
  }
}

void CaseList::add_each_variant(const Shape& shape, const Pattern& data) {
  for (const std::string& variant : every_combination(axes)) {
    Case description{&op, dtype, shape, &data};
    add_options(description.options, variant);
    place(std::move(description));
  }
}

void CaseList::add_host_scalar_cases() {
  for (const InputSpec& input : op.schema->inputs) {
    if (!input.may_be_on_host) continue;
    for (Case copy : std::vector<Case>(cases_)) {
      add_options(copy.options, on_host_switch(input));
      add(std::move(copy));
    }
  }
}

void CaseList::keep_first(std::size_t count) {
  if (cases_.size() <= count) return;
  notes_.push_back(fmt::format(
      "note: {} is large, so {} in {} gets {} of its {} cases; the full profile runs them all",
      to_string(cases_.front().shape), op.name(), name_of(dtype), count, cases_.size()));
  cases_.resize(count);
}

CaseGroup CaseList::finish() {
  if (left_out_ > 0) {
    notes_.push_back(fmt::format("note: {} in {} is large, so {} cases were left out for time{}",
                                 op.name(), name_of(dtype), left_out_,
                                 is_full() ? "" : "; the full profile runs more"));
  }
  if (refused_ > 0) {
    notes_.push_back(fmt::format("note: {} cases were left out for their shapes. The first: {}",
                                 refused_, first_refusal_));
  }
  return {std::move(cases_), (scope & (kMainAtShape | kSupplied | kPerCase)) != 0,
          fmt::format("{}", fmt::join(notes_, "\n"))};
}

}  // namespace kernelgate::verify
