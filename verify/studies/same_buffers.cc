// A training loop calls a kernel on the same buffers in every step. One that caches anything by an
// address, or by too few of its attributes, is right the first time and stale from then on.
#include <fmt/format.h>

#include "text/hash.h"
#include "verify/cases/input_maker.h"
#include "verify/cases/sweep.h"
#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

/// Other attributes are not tried where the user has set some, or where each call is slow.
bool may_vary_attributes(Case description) {
  for (const char* own : {"same_buffers", "in_place"}) {
    description.options.erase(own);
  }
  return cost_of(description).operations <= kLargeCase &&
         description.options ==
             ordinary_case(*description.op, description.dtype, description.shape).options;
}

void call_with_new_contents(const Case& description, std::uint64_t seed, StudyRun& study_run) {
  const auto call_again = [&](const Problem& problem, std::string_view change) {
    return study_run.call_on_same_buffers(
        problem, fmt::format("in a later call on the same buffers, with {}", change));
  };
  const auto next_seed = [&seed] { return seed = stable_hash("next", seed); };
  if (!study_run.call_on_same_buffers(make_problem(description, seed), "in the first call")) return;
  if (!call_again(make_problem(description, next_seed()), "new contents")) return;
  if (!may_vary_attributes(description)) return;
  if (is_float(description.dtype)) {
    Problem scaled = make_problem(description, next_seed());
    vary_factors(scaled, seed);
    if (!call_again(scaled, "new contents and scalars")) return;
  }
  for (const Axis& axis : description.op->cases.axes(description.dtype)) {
    for (const std::string& alternative : std::span(axis).subspan(1)) {
      Case other = description;
      add_options(other.options, alternative);
      if (cost_of(other).operations == 0) continue;
      if (!call_again(make_problem(other, next_seed()), "new contents and " + alternative)) return;
    }
  }
}

}  // namespace

const Study& same_buffers_study() {
  static const Study study{"same_buffers", {7, 41}, call_with_new_contents};
  return study;
}

}  // namespace kernelgate::verify
