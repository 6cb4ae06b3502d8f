#include "reference/graph/tiling.h"

#include "kernels/core/arithmetic.h"

namespace kernelgate::reference {
namespace {

/// The live values of 2^13 elements fit a core's own cache. A matrix product gains nothing there.
double tile_elements(const Plan& plan) {
  return plan.product_operations > 0 ? 1 << 20 : 1 << 13;
}
/// The most work for each element that one halving of a tile may leave, and that all of them may.
constexpr double kMostGrowth = 1.1;
constexpr double kMostRepetition = 1.5;
/// A tile that has an array of more elements than this is worth more work to halve.
constexpr double kLargeArray = 1 << 23;
constexpr double kMostGrowthOfLarge = 1.35;
/// Past so many elements at once, memory matters more than time.
constexpr double kManyElements = 1 << 26;

double work_of(const Node& node, const Plan::Step& planned, const Schedule::Step& step) {
  constexpr double kOverhead = 64;
  constexpr double kMultiplyAddsInAStep = 16;
  constexpr double kStepsToUnpackAFactor = 16;
  constexpr std::int64_t kElementsInACacheLine = 16;
  auto work = static_cast<double>(step.region.elements());
  if (node.is_tensor() && !planned.extents.empty()) {
    const std::int64_t read = std::min(planned.extents.back(), kElementsInACacheLine);
    work *= std::max(1.0, static_cast<double>(read) / step.region.extents.back());
  }
  if (node.primitive->traits.work == Work::view) return kOverhead;
  const bool is_product = node.primitive->traits.work == Work::multiply_adds;
  if (is_product) work *= 1 + step.needs[0].extents.back() / kMultiplyAddsInAStep;
  for (const Region& need : step.needs) {
    work += static_cast<double>(need.elements()) * (is_product ? kStepsToUnpackAFactor : 1);
  }
  return kOverhead + work;
}

/// Halves the tile along the outermost axis where that repeats little work, again and again.
Tiling cut(const Plan& plan, Tiling tiling, bool must_part_rows) {
  Schedule current = tiling.schedule(plan);
  for (std::size_t axis = 0; axis < tiling.tile.size() && current.largest > tile_elements(plan);) {
    Tiling halved = tiling;
    halved.tile[axis] = divide_up(tiling.tile[axis], 2);
    const double share = static_cast<double>(halved.tile[axis]) / tiling.tile[axis];
    const double growth = current.largest > kLargeArray ? kMostGrowthOfLarge : kMostGrowth;
    if (share < 1) {
      if (Schedule next = halved.schedule(plan);
          (must_part_rows && axis == 0) || next.work <= growth * share * current.work) {
        tiling = std::move(halved);
        current = std::move(next);
        axis = 0;
        continue;
      }
    }
    ++axis;
  }
  return tiling;
}

/// Adds the output if it has the axes that are cut, and its tiles need no much larger arrays.
bool join(const Plan& plan, Tiling& tiling, std::size_t output, const Extents& extents) {
  for (std::size_t axis = 0; axis < tiling.tile.size(); ++axis) {
    const bool is_alike = axis < extents.size() && extents[axis] == tiling.whole[axis];
    if (tiling.tile[axis] < tiling.whole[axis] && !is_alike) return false;
  }
  Tiling joined = tiling;
  joined.outputs.push_back(output);
  if (joined.schedule(plan).largest > 2 * tiling.schedule(plan).largest) return false;
  tiling = std::move(joined);
  return true;
}

const Extents& extents_of(const Plan& plan, std::size_t output) {
  return plan.steps[plan.graph->outputs[output].node].extents;
}

}  // namespace

Schedule::Schedule(const Plan& plan, std::vector<OutputRegion> regions)
    : outputs(std::move(regions)), steps(plan.steps.size()) {
  const auto demand = [this](std::size_t node, const Region& region) {
    if (region.elements() == 0) return;
    if (!steps[node]) steps[node] = std::make_unique<Step>(Step{region});
    steps[node]->region.include(region);
  };
  for (const auto& [output, region] : outputs) {
    demand(plan.graph->outputs[output].node, region);
  }
  for (std::size_t index = steps.size(); index-- > 0;) {
    if (!steps[index]) continue;
    Step& step = *steps[index];
    const Node& node = plan.graph->nodes[index];
    const Plan::Step& planned = plan.steps[index];
    step.needs = node.primitive->index_rule->needs(planned.from, planned.extents, step.region);
    for (std::size_t operand = 0; operand < step.needs.size(); ++operand) {
      demand(node.operands[operand], step.needs[operand]);
    }
    work += work_of(node, planned, step);
    if (node.primitive->traits.work == Work::view) continue;
    const auto elements = static_cast<double>(step.region.elements());
    largest = std::max(largest, elements);
    held = std::min(held + elements, plan.live_elements);
  }
}

std::int64_t Tiling::count() const {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    count *= divide_up(whole[axis], tile[axis]);
  }
  return count;
}

Schedule Tiling::schedule(const Plan& plan, std::int64_t index) const {
  std::vector<OutputRegion> regions;
  for (const std::size_t output : outputs) {
    Region region = Region::all_of(extents_of(plan, output));
    std::int64_t rest = index;
    for (std::size_t axis = tile.size(); axis-- > 0;) {
      const std::int64_t tiles = divide_up(whole[axis], tile[axis]);
      if (tiles == 1) continue;
      region.first[axis] = rest % tiles * tile[axis];
      region.extents[axis] = std::min(tile[axis], whole[axis] - region.first[axis]);
      rest /= tiles;
    }
    regions.push_back({output, std::move(region)});
  }
  return {plan, std::move(regions)};
}

std::vector<Tiling> tilings_of(const Plan& plan, bool must_part_rows) {
  const auto elements = [&plan](std::size_t output) {
    return elements_in(extents_of(plan, output));
  };
  Tiling uncut;
  for (std::size_t output = 0; output < plan.graph->outputs.size(); ++output) {
    if (elements(output) > 0) uncut.outputs.push_back(output);
  }
  if (plan.live_elements <= tile_elements(plan) || uncut.outputs.empty()) return {uncut};
  std::ranges::sort(uncut.outputs, {},
                    [&](std::size_t at) { return std::pair(-elements(at), at); });
  const Schedule all = uncut.schedule(plan);
  const double most = all.work * kMostRepetition * std::max(1.0, all.held / kManyElements);
  std::vector<Tiling> tilings;
  for (const std::size_t output : uncut.outputs) {
    const Extents& extents = extents_of(plan, output);
    const auto takes_it = [&](Tiling& tiling) { return join(plan, tiling, output, extents); };
    if (std::ranges::none_of(tilings, takes_it))
      tilings.push_back(cut(plan, {{output}, extents, extents}, must_part_rows));
    double work = 0;
    for (const Tiling& tiling : tilings) {
      work += tiling.schedule(plan).work * elements_in(tiling.whole) / elements_in(tiling.tile);
    }
    if (work > most && !must_part_rows) return {uncut};
  }
  return tilings;
}

}  // namespace kernelgate::reference
