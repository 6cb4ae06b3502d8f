#include "verify/sweep/shrink.h"

#include <algorithm>

#include "verify/sweep/input_maker.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {
namespace {

constexpr int kMostTries = 200;
/// Of all the tries together. A fault that needs a production size would take minutes otherwise.
constexpr double kMostOperationsInTries = 0x1p31;

/// The boldest first. Those just over a power of two keep a tail, which many faults need.
std::vector<std::int64_t> smaller_extents(std::int64_t extent) {
  std::vector<std::int64_t> extents{1};
  for (std::int64_t power = 2; power < extent; power *= 2) {
    extents.insert(extents.end(), {power, power + 1});
  }
  std::erase_if(extents, [extent](std::int64_t smaller) { return smaller >= extent; });
  return extents;
}

std::vector<Case> simpler_cases(const Case& current) {
  const Case ordinary = ordinary_case(*current.op, current.dtype, current.shape);
  std::vector<Case> cases;
  for (std::size_t axis = 0; axis < current.shape.rank(); ++axis) {
    std::vector extents(current.shape.extents().begin(), current.shape.extents().end());
    for (const std::int64_t extent : smaller_extents(current.shape[axis])) {
      extents[axis] = extent;
      const Shape smaller = current.op->dimensions->nearest(Shape(extents));
      if (smaller[axis] < current.shape[axis]) cases.emplace_back(current).shape = smaller;
    }
  }
  if (current.data != ordinary.data) cases.emplace_back(current).data = ordinary.data;
  for (const auto& [name, value] : current.options) {
    const auto usual = ordinary.options.find(name);
    if (usual == ordinary.options.end()) {
      cases.emplace_back(current).options.erase(name);
    } else if (usual->second != value) {
      cases.emplace_back(current).options[name] = usual->second;
    }
  }
  return cases;
}

}  // namespace

void shrink(Case start, const std::function<bool(const Case&)>& still_fails) {
  int tries = 0;
  double operations = 0;
  const auto is_afforded = [&](const Case& simpler) {
    const double with_it = operations + cost_of(simpler).operations;
    if (with_it > kMostOperationsInTries || ++tries > kMostTries) return false;
    operations = with_it;
    return true;
  };
  while (true) {
    const std::vector<Case> cases = simpler_cases(start);
    const auto found = std::ranges::find_if(
        cases, [&](const Case& simpler) { return is_afforded(simpler) && still_fails(simpler); });
    if (found == cases.end()) return;
    start = *found;
  }
}

}  // namespace kernelgate::verify
