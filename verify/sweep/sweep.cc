#include "verify/sweep/sweep.h"

#include "verify/sweep/case_list.h"

namespace kernelgate::verify {
namespace {

CaseGroup cases_of_rows(const Operator& op, DType dtype, const SweepOptions& options) {
  CaseList cases(op, dtype, options);
  const Profile profile = options.profile;
  for (const SweepRow& row : sweep_table()) {
    const bool is_in_profile =
        profile == Profile::huge ? row.profile == profile : row.profile <= profile;
    if (!is_in_profile || (row.scopes & cases.scope) == 0) continue;
    cases.start_row(row.edition, row.profile);
    row.add(cases);
  }
  return cases.finish();
}

}  // namespace

Case ordinary_case(const Operator& op, DType dtype, const Shape& shape) {
  Case description{&op, dtype, shape, patterns_for(dtype).data(), {}, op.cases.edition};
  for (const OptionChoices& axis : op.cases.axes(dtype)) {
    add_options(description.options, axis.front());
  }
  return description;
}

CaseGroup sweep(const Operator& op, DType dtype, SweepOptions options) {
  CaseGroup group = cases_of_rows(op, dtype, options);
  if (options.profile != Profile::full || !op.signature || options.has_supplied_tensors)
    return group;
  // Over named dimensions, the full profile affords larger shapes in place of the quick one's.
  constexpr int kEditionWithBoth = 4;
  options.profile = Profile::quick;
  for (Case& quick : cases_of_rows(op, dtype, options).cases) {
    quick.edition = std::max(quick.edition, kEditionWithBoth);
    group.cases.push_back(std::move(quick));
  }
  remove_repeats(group.cases);
  return group;
}

void remove_repeats(std::vector<Case>& cases) {
  std::set<std::string> seen;
  std::erase_if(cases, [&seen](const Case& next) { return !seen.insert(next.id()).second; });
}

}  // namespace kernelgate::verify
