#include "reference/graph/tiling.h"

#include "kernels/core/arithmetic.h"

namespace kernelgate::reference {
namespace {

/// The live values of 2^13 elements fit a core's own cache. A matrix product gains nothing there.
double tile_elements(const Plan& plan, const TilingOptions& options) {
  if (options.is_for_estimates) return 1 << 14;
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

constexpr double kStepsToUnpackAFactor = 16;

double time_of(const Schedule& schedule, const TilingOptions& options) {
  return schedule.work -
         (options.is_for_estimates ? schedule.factors * (kStepsToUnpackAFactor - 2) : 0);
}

double work_of(const Node& node, const Plan::Step& planned, const Schedule::Step& step) {
  constexpr double kOverhead = 64;
  constexpr double kMultiplyAddsInAStep = 16;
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
Tiling cut(const Plan& plan, Tiling tiling, const TilingOptions& options) {
  Schedule current = tiling.schedule(plan);
  for (std::size_t axis = 0;
       axis < tiling.tile.size() && current.largest > tile_elements(plan, options);) {
    Tiling halved = tiling;
    halved.tile[axis] = divide_up(tiling.tile[axis], 2);
    const double share = static_cast<double>(halved.tile[axis]) / tiling.tile[axis];
    const double growth = current.largest > kLargeArray ? kMostGrowthOfLarge : kMostGrowth;
    if (share < 1) {
      if (Schedule next = halved.schedule(plan);
          (options.must_part_rows && axis == 0) ||
          time_of(next, options) <= growth * share * time_of(current, options)) {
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

/// Tiles that each take at most `work`, or else would take nearly as much if they were halved.
Tiling cells_of(const Plan& plan, std::size_t output, double work) {
  constexpr double kMostLeftByHalving = 0.8;
  Tiling cells{{output}, extents_of(plan, output), extents_of(plan, output)};
  for (double current = cells.schedule(plan).work; current > work;) {
    Tiling best = cells;
    double least = kMostLeftByHalving * current;
    for (std::size_t axis = 0; axis < cells.tile.size(); ++axis) {
      Tiling halved = cells;
      halved.tile[axis] = divide_up(cells.tile[axis], 2);
      if (const double left = halved.schedule(plan).work; left < least) {
        best = std::move(halved);
        least = left;
      }
    }
    if (best.tile == cells.tile) break;
    cells = std::move(best);
    current = least;
  }
  return cells;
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
    if (node.primitive->traits.work == Work::multiply_adds)
      factors += static_cast<double>(step.needs[0].elements() + step.needs[1].elements());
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

Region Tiling::region(std::int64_t index, const Extents& extents) const {
  Region part = Region::all_of(extents);
  for (std::size_t axis = tile.size(); axis-- > 0;) {
    const std::int64_t tiles = divide_up(whole[axis], tile[axis]);
    if (tiles == 1) continue;
    part.first[axis] = index % tiles * tile[axis];
    part.extents[axis] = std::min(tile[axis], whole[axis] - part.first[axis]);
    index /= tiles;
  }
  return part;
}

std::int64_t Tiling::index_holding(std::int64_t element) const {
  std::int64_t index = 0;
  std::int64_t stride = 1;
  for (std::size_t axis = tile.size(); axis-- > 0; element /= whole[axis]) {
    index += element % whole[axis] / tile[axis] * stride;
    stride *= divide_up(whole[axis], tile[axis]);
  }
  return index;
}

Schedule Tiling::schedule(const Plan& plan, std::int64_t index) const {
  std::vector<OutputRegion> regions;
  regions.reserve(outputs.size());
  for (const std::size_t output : outputs) {
    regions.push_back({output, region(index, extents_of(plan, output))});
  }
  return {plan, std::move(regions)};
}

std::vector<Tiling> tilings_of(const Plan& plan, const TilingOptions& options) {
  const auto elements = [&plan](std::size_t output) {
    return elements_in(extents_of(plan, output));
  };
  Tiling uncut;
  for (std::size_t output = 0; output < plan.graph->outputs.size(); ++output) {
    if (elements(output) > 0 && !options.without.contains(output)) uncut.outputs.push_back(output);
  }
  if (plan.live_elements <= tile_elements(plan, options) || uncut.outputs.empty()) return {uncut};
  std::ranges::sort(uncut.outputs, {},
                    [&](std::size_t at) { return std::pair(-elements(at), at); });
  const Schedule all = uncut.schedule(plan);
  const double most =
      time_of(all, options) * kMostRepetition * std::max(1.0, all.held / kManyElements);
  std::vector<Tiling> tilings;
  for (const std::size_t output : uncut.outputs) {
    const Extents& extents = extents_of(plan, output);
    const auto takes_it = [&](Tiling& tiling) { return join(plan, tiling, output, extents); };
    if (std::ranges::none_of(tilings, takes_it))
      tilings.push_back(cut(plan, {{output}, extents, extents}, options));
    double work = 0;
    for (const Tiling& tiling : tilings) {
      work += time_of(tiling.schedule(plan), options) * elements_in(tiling.whole) /
              elements_in(tiling.tile);
    }
    if (work > most && !options.must_part_rows) return {uncut};
  }
  return tilings;
}

std::vector<Tiling> cells_worth_screening(const Plan& plan, double most_exact_work) {
  // A cell's work is this share of the most, and a screen takes up to half so many of them.
  constexpr double kShareOfACell = 0x1p-9;
  constexpr double kFewestCells = 32;
  const auto nodes = static_cast<double>(plan.steps.size());
  if (plan.operations + plan.live_elements * nodes < most_exact_work * kShareOfACell) return {};
  Tiling uncut;
  for (std::size_t output = 0; output < plan.graph->outputs.size(); ++output) {
    if (elements_in(extents_of(plan, output)) > 0) uncut.outputs.push_back(output);
  }
  const double work = uncut.schedule(plan).work;
  if (work <= most_exact_work) return {};
  std::vector<Tiling> all;
  for (const std::size_t output : uncut.outputs) {
    Tiling cells = cells_of(plan, output, most_exact_work * kShareOfACell);
    if (cells.count() >= kFewestCells && cells.schedule(plan).work * kFewestCells <= work)
      all.push_back(std::move(cells));
  }
  return all;
}

}  // namespace kernelgate::reference
