// A training loop calls a kernel on the same buffers in every step, and on batches of several
// sizes. One that caches anything under too short a key is right the first time, and then stale.
#include "kernelgate/error.h"
#include "text/hash.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/combinations.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {
namespace {

/// Other attributes are not tried where the user has set some, or where each call is slow.
bool may_vary_attributes(Case description) {
  for (const char* name : {"same_buffers", "in_place"}) {
    description.options.erase(name);
  }
  return cost_of(description).operations <= kLargeCase &&
         description.options ==
             ordinary_case(*description.op, description.dtype, description.shape).options;
}

class Calls {
 public:
  Calls(std::uint64_t seed, MultiCallRun& run) : seed_(seed), run_(run) {}

  /// One call with new contents, unless the operator refuses the case or the verdict is settled.
  void add(const Case& description, const std::string& step, bool varies_factors = false) {
    if (!goes_on_) return;
    CaseInputs inputs;
    try {
      inputs = make_case_inputs(description, seed_);
      inputs.cost();
    } catch (const ArgumentError&) {
      return;
    }
    if (varies_factors) vary_factors(inputs, seed_);
    goes_on_ = run_.call_in_a_row(inputs, step);
    seed_ = stable_hash("next", seed_);
  }

 private:
  std::uint64_t seed_;
  MultiCallRun& run_;
  bool goes_on_ = true;
};

void call_with_new_contents(const Case& description, std::uint64_t seed, MultiCallRun& run) {
  const std::string again = "in a later call on the same buffers, with new contents";
  Calls calls(seed, run);
  calls.add(description, "in the first call");
  calls.add(description, again);
  if (!may_vary_attributes(description)) return;
  if (is_float(description.dtype)) calls.add(description, again + " and scalars", true);
  for (const std::string& alternative :
       alternatives_in(description.op->cases.axes(description.dtype))) {
    Case other = description;
    add_options(other.options, alternative);
    calls.add(other, "in a later call, with " + alternative);
  }
}

void call_with_other_shapes(const Case& description, std::uint64_t seed, MultiCallRun& run) {
  Calls calls(seed, run);
  calls.add(description, "in the first call");
  const auto add = [&](const std::vector<std::int64_t>& extents) {
    Case other = description;
    other.shape = description.op->dimensions->nearest(Shape(extents));
    calls.add(other, "in a later call, at " + to_string(other.shape));
  };
  const std::vector first(description.shape.extents().begin(), description.shape.extents().end());
  // The same number of elements, and then each axis longer, shorter and empty.
  add({first.rbegin(), first.rend()});
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    for (const std::int64_t extent :
         {2 * first[axis] + 1, first[axis] / 2, std::int64_t{0}, first[axis]}) {
      std::vector<std::int64_t> extents = first;
      extents[axis] = extent;
      add(extents);
    }
  }
}

}  // namespace

const MultiCallTest& same_buffers_test() {
  static const MultiCallTest test{"same_buffers", {7, 41}, call_with_new_contents, 4};
  return test;
}

const MultiCallTest& changing_shapes_test() {
  static const MultiCallTest test{"changing_shapes", {8, 48}, call_with_other_shapes, 8};
  return test;
}

}  // namespace kernelgate::verify
