#include "verify/judge/error_grid.h"

#include <algorithm>

#include "kernels/core/arithmetic.h"

namespace kernelgate::verify {

ErrorGrid::ErrorGrid(const Extents& output, const Extents& each) : whole(output), block(each) {
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    block[axis] = std::min(block[axis], whole[axis]);
    counts.push_back(divide_up(whole[axis], block[axis]));
  }
  groups.resize(reference::elements_in(counts));
}

ErrorGrid ErrorGrid::coarsened(const Extents& larger) const {
  ErrorGrid coarse(whole, larger);
  for (std::int64_t group = 0; group < std::ssize(groups); ++group) {
    std::int64_t place = 0;
    std::int64_t stride = 1;
    std::int64_t rest = group;
    for (std::size_t axis = whole.size(); axis-- > 0; rest /= counts[axis]) {
      place += rest % counts[axis] * block[axis] / coarse.block[axis] * stride;
      stride *= coarse.counts[axis];
    }
    coarse.groups[place] += groups[group];
  }
  return coarse;
}

reference::Region ErrorGrid::region_of(std::int64_t group) const {
  reference::Region region = reference::Region::spanning(counts, group, group);
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    region.first[axis] *= block[axis];
    region.extents[axis] = std::min(block[axis], whole[axis] - region.first[axis]);
  }
  return region;
}

}  // namespace kernelgate::verify
