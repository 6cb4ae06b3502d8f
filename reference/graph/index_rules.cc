#include "reference/graph/index_rules.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernelgate/error.h"

namespace kernelgate::reference::index_rules {
namespace {

using Regions = std::vector<Region>;

void require(bool holds, const char* otherwise) {
  if (!holds) throw Error(otherwise);
}

Extents broadcast(Extents a, Extents b) {
  if (a.size() < b.size()) std::swap(a, b);
  std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(), [](auto left, auto right) {
    require(left == right || left == 1 || right == 1, "its shapes do not broadcast");
    return left == 1 ? right : left;
  });
  return a;
}

Extents without_last(Extents extents, std::size_t axes = 1) {
  require(extents.size() >= axes, "an operand has too few axes");
  extents.resize(extents.size() - axes);
  return extents;
}

/// The first parameter is the axis.
std::int64_t& extent_along(Extents& extents, const Extents& parameters) {
  require(parameters[0] >= 0 && parameters[0] < std::ssize(extents), "it has no such axis");
  return extents[parameters[0]];
}

/// An operand's region that is `region` on the axes before `axis`, and whole from there on.
Region whole_from(std::size_t axis, const Extents& operand, const Region& region) {
  Region need = Region::all_of(operand);
  std::copy_n(region.first.begin(), axis, need.first.begin());
  std::copy_n(region.extents.begin(), axis, need.extents.begin());
  return need;
}

Regions broadcast_needs(const NodeShapes& node, const Extents& whole, Region& region) {
  Regions needs;
  for (const Extents& operand : node.operands) {
    Region& need = needs.emplace_back(Region::all_of(operand));
    for (std::size_t axis = 0; axis < operand.size(); ++axis) {
      if (operand[axis] == 1) continue;
      need.first[axis] = region.first[axis + whole.size() - operand.size()];
      need.extents[axis] = region.extents[axis + whole.size() - operand.size()];
    }
  }
  return needs;
}

Regions row_needs(const NodeShapes& node, const Extents& /*whole*/, Region& region) {
  Regions needs;
  for (const Extents& operand : node.operands) {
    needs.push_back(whole_from(operand.size() - 1, operand, region));
  }
  return needs;
}

Regions widened_row_needs(const NodeShapes& node, const Extents& whole, Region& region) {
  region = whole_from(whole.size() - 1, whole, region);
  return row_needs(node, whole, region);
}

/// The axes fall into groups that have as many elements before as after.
Regions reshape_needs(const NodeShapes& node, const Extents& whole, Region& region) {
  const std::span operand(node.operands[0]);
  Region need = Region::all_of(node.operands[0]);
  if (region.extents == whole) return {need};
  for (std::size_t axis = 0, from = 0; from < operand.size();) {
    std::size_t end = from + 1;
    std::int64_t low = 0;
    std::int64_t high = 0;
    for (std::int64_t before = operand[from], after = 1; before != after;) {
      if (before < after) {
        before *= operand[end++];
        continue;
      }
      low = low * whole[axis] + region.first[axis];
      high = high * whole[axis] + region.first[axis] + region.extents[axis] - 1;
      after *= whole[axis++];
    }
    const Region group = Region::spanning(operand.subspan(from, end - from), low, high);
    std::ranges::copy(group.first, &need.first[from]);
    std::ranges::copy(group.extents, &need.extents[from]);
    from = end;
  }
  return {need};
}

Extents given_extents(const NodeShapes& node) {
  return node.parameters;
}

Extents broadcast_extents(const NodeShapes& node) {
  return std::accumulate(node.operands.begin(), node.operands.end(), Extents(), broadcast);
}

Extents reduced_extents(const NodeShapes& node) {
  return without_last(node.operands[0]);
}

Extents scanned_extents(const NodeShapes& node) {
  require(!node.operands[0].empty(), "an operand has too few axes");
  return node.operands[0];
}

Extents extreme_extents(const NodeShapes& node) {
  require(scanned_extents(node).back() > 0, "its rows are empty");
  return reduced_extents(node);
}

Extents scattered_extents(const NodeShapes& node) {
  const std::vector<Extents>& of = node.operands;
  require(without_last(of[0]) == without_last(of[1]) && of[1] == of.back(),
          "its index does not match");
  return of[0];
}

Extents reshaped_extents(const NodeShapes& node) {
  require(elements_in(node.parameters) == elements_in(node.operands[0]),
          "it changes the number of elements");
  return node.parameters;
}

Extents expanded_extents(const NodeShapes& node) {
  require(broadcast(node.operands[0], node.parameters) == node.parameters,
          "its shapes do not broadcast");
  return node.parameters;
}

}  // namespace

constexpr IndexRule kTensor{given_extents, broadcast_needs};
constexpr IndexRule kCount{given_extents, broadcast_needs, 1};
constexpr IndexRule kElementwise{broadcast_extents, broadcast_needs};
constexpr IndexRule kAddend{broadcast_extents, broadcast_needs, 1};
constexpr IndexRule kReduction{reduced_extents, row_needs};
constexpr IndexRule kExtreme{extreme_extents, row_needs};
constexpr IndexRule kScan{scanned_extents, widened_row_needs};
constexpr IndexRule kScatter{scattered_extents, widened_row_needs};
constexpr IndexRule kReshape{reshaped_extents, reshape_needs};
constexpr IndexRule kExpand{expanded_extents, broadcast_needs};

constexpr IndexRule kSort{[](const NodeShapes& node) {
                            require(node.operands[0] == node.operands[1], "its keys do not match");
                            return scanned_extents(node);
                          },
                          widened_row_needs, 1};

constexpr IndexRule kGather{
    [](const NodeShapes& node) {
      scattered_extents(node);
      return node.operands[1];
    },
    [](const NodeShapes& node, const Extents& whole, Region& region) -> Regions {
      return {whole_from(whole.size() - 1, node.operands[0], region), region};
    }};

constexpr IndexRule kMatrixProduct{
    [](const NodeShapes& node) {
      Extents extents = node.operands[0];
      const Extents& right = node.operands[1];
      require(without_last(extents, 2) == without_last(right, 2) &&
                  extents.back() == right[right.size() - 2],
              "its matrices do not match");
      extents.back() = right.back();
      return extents;
    },
    [](const NodeShapes& node, const Extents& whole, Region& region) -> Regions {
      Region columns = whole_from(whole.size() - 2, node.operands[1], region);
      columns.first.back() = region.first.back();
      columns.extents.back() = region.extents.back();
      return {whole_from(whole.size() - 1, node.operands[0], region), columns};
    }};

constexpr IndexRule kPermute{
    [](const NodeShapes& node) {
      Extents extents(node.operands[0].size());
      std::iota(extents.begin(), extents.end(), 0);
      require(std::ranges::is_permutation(node.parameters, extents), "its axes are no permutation");
      std::ranges::transform(node.parameters, extents.begin(),
                             [&node](std::int64_t axis) { return node.operands[0][axis]; });
      return extents;
    },
    [](const NodeShapes& node, const Extents& whole, Region& region) -> Regions {
      Region need = region;
      for (std::size_t axis = 0; axis < whole.size(); ++axis) {
        need.first[node.parameters[axis]] = region.first[axis];
        need.extents[node.parameters[axis]] = region.extents[axis];
      }
      return {need};
    }};

/// The parameters are the axis, the start, the count and the step.
constexpr IndexRule kSlice{
    [](const NodeShapes& node) {
      Extents extents = node.operands[0];
      const Extents& given = node.parameters;
      std::int64_t& extent = extent_along(extents, given);
      const long double last = given[1] + static_cast<long double>(given[2] - 1) * given[3];
      require(given[2] == 0 || (given[1] >= 0 && given[1] < extent && last >= 0 && last < extent),
              "it goes past its operand");
      extent = given[2];
      return extents;
    },
    [](const NodeShapes& node, const Extents& /*whole*/, Region& region) -> Regions {
      const std::int64_t axis = node.parameters[0];
      const std::int64_t reach = (region.extents[axis] - 1) * node.parameters[3];
      Region need = region;
      need.first[axis] = node.parameters[1] + region.first[axis] * node.parameters[3] +
                         std::min<std::int64_t>(reach, 0);
      need.extents[axis] = std::abs(reach) + 1;
      return {need};
    },
    4};

/// The parameters are the axis, the size of a window, and the step between windows.
constexpr IndexRule kWindows{
    [](const NodeShapes& node) {
      Extents extents = node.operands[0];
      const Extents& given = node.parameters;
      std::int64_t& extent = extent_along(extents, given);
      require(given[1] >= 0 && given[1] <= extent && given[2] > 0, "its window does not fit");
      extent = (extent - given[1]) / given[2] + 1;
      extents.push_back(given[1]);
      return extents;
    },
    [](const NodeShapes& node, const Extents& /*whole*/, Region& region) -> Regions {
      const std::int64_t axis = node.parameters[0];
      Region need{without_last(region.first), without_last(region.extents)};
      need.first[axis] = region.first[axis] * node.parameters[2] + region.first.back();
      need.extents[axis] = (region.extents[axis] - 1) * node.parameters[2] + region.extents.back();
      return {need};
    },
    3};

constexpr IndexRule kConcat{[](const NodeShapes& node) {
                              Extents extents = node.operands.front();
                              std::int64_t total = 0;
                              for (Extents part : node.operands) {
                                std::int64_t& extent = extent_along(part, node.parameters);
                                total = elements_in(std::array{total + extent});
                                extent = extent_along(extents, node.parameters);
                                require(part == extents, "its operands differ along another axis");
                              }
                              extent_along(extents, node.parameters) = total;
                              return extents;
                            },
                            [](const NodeShapes& node, const Extents& /*whole*/, Region& region) {
                              const std::int64_t axis = node.parameters[0];
                              Regions needs;
                              std::int64_t first = region.first[axis];
                              for (const Extents& part : node.operands) {
                                const auto within = [&](std::int64_t at) {
                                  return std::clamp<std::int64_t>(at, 0, part[axis]);
                                };
                                Region& need = needs.emplace_back(region);
                                need.first[axis] = within(first);
                                need.extents[axis] =
                                    within(first + region.extents[axis]) - within(first);
                                first -= part[axis];
                              }
                              return needs;
                            },
                            1};

}  // namespace kernelgate::reference::index_rules
