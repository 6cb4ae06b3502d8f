#include "verify/sweep/case_list.h"

#include <algorithm>

#include "text/hash.h"
#include "text/text.h"
#include "verify/model/case_inputs.h"
#include "verify/sweep/combinations.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {

CaseList::CaseList(const Operator& op, DType dtype)
    : op_(op),
      dtype_(dtype),
      axes_(op.cases.axes(dtype)),
      placements_{"", "misaligned", "streamed", "misaligned/streamed"} {
  if (may_be_in_place())
    placements_.insert(placements_.end(), {"in_place", "in_place/misaligned/streamed"});
}

bool CaseList::may_be_in_place() const {
  return std::ranges::any_of(op_.schema->outputs,
                             [](const OutputSpec& output) { return !output.replaces.empty(); });
}

Case& CaseList::add(Case one) {
  one.edition = std::max(edition_, op_.cases.edition);
  return cases_.emplace_back(std::move(one));
}

Case& CaseList::place(Case one) {
  add_options(one.options, pick(placements_, stable_hash(one.id())));
  return add(std::move(one));
}

Case& CaseList::add_ordinary(const Shape& shape, const Pattern& data, std::string_view options) {
  Case& one = add({&op_, dtype_, shape, &data});
  for (const OptionChoices& axis : axes_) {
    add_options(one.options, axis.front());
  }
  add_options(one.options, options);
  return one;
}

void CaseList::add_corner(std::string_view corner) {
  const std::vector<std::string_view> fields = split(corner, "/");
  add_ordinary(parse_shape(fields[0]), pattern_named(dtype_, fields[1]),
               corner.substr(fields[0].size() + 1 + fields[1].size()));
}

void CaseList::add_placed(const Shape& shape, const Pattern& data) {
  Case& one = add_ordinary(shape, data);
  add_options(one.options, pick(placements_, stable_hash(one.id())));
}

Case& CaseList::add_varied(const Shape& shape, const Pattern& data, std::uint64_t draw) {
  // A tensor with no rows has no other way to be cut into rows.
  if (shape.elements() == 0) {
    add_placed(shape, data);
    return cases_.back();
  }
  Case one{&op_, dtype_, shape, &data};
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    add_options(one.options, pick(axes_[axis], stable_hash(one.stem(), 64 * draw + axis + 1)));
  }
  return place(one);
}

Case& CaseList::add_varied(const Shape& shape) {
  return add_varied(shape,
                    pick(patterns(), stable_hash(Case{&op_, dtype_, shape, &normal()}.stem())));
}

void CaseList::add_each_placement(const Shape& shape) {
  for (const std::string& placement : placements_) {
    add_ordinary(shape, placement);
  }
}

void CaseList::add_each_alternative(const Shape& shape, const Pattern& data) {
  for (std::size_t varied = 0; varied < axes_.size(); ++varied) {
    for (std::size_t alternative = 1; alternative < axes_[varied].size(); ++alternative) {
      Case one{&op_, dtype_, shape, &data};
      for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        add_options(one.options, axes_[axis][axis == varied ? alternative : 0]);
      }
      place(one);
    }
  }
}

void CaseList::add_each_variant(const Shape& shape, const Pattern& data) {
  for (const std::string& variant : every_combination(axes_)) {
    Case one{&op_, dtype_, shape, &data};
    add_options(one.options, variant);
    place(one);
  }
}

void CaseList::add_host_scalar_cases() {
  for (const InputSpec& input : op_.schema->inputs) {
    if (!input.may_be_on_host) continue;
    for (const Case& copy : std::vector<Case>(cases_)) {
      add_options(add(copy).options, on_host_switch(input));
    }
  }
}

std::vector<Case> CaseList::finish() {
  remove_repeats(cases_);
  return std::move(cases_);
}

}  // namespace kernelgate::verify
