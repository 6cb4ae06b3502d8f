// Where the elements of a view lie, and loops over several views together.
#pragma once

#include <array>
#include <functional>

#include "reference/graph/region.h"

namespace kernelgate::reference {

struct Layout {
  Extents extents = {};
  Extents strides = {};
  std::int64_t offset = 0;

  /// Row-major, without gaps.
  static Layout dense(const Extents& extents);
  bool is_dense() const;
  std::int64_t elements() const { return elements_in(extents); }

  /// The part that a region covers.
  Layout cropped(const Region& region) const;
  Layout expanded(const Extents& to) const;
  /// Where each row or matrix starts: the layout without its last axes.
  Layout outer(std::size_t axes) const;
};

/// Elements that are evenly spaced in each of several layouts.
struct Stretch {
  using ForEachLayout = std::array<std::int64_t, 8>;

  ForEachLayout offsets = {};
  ForEachLayout strides = {};
  std::int64_t count = 0;

  std::int64_t at(std::size_t layout, std::int64_t index) const {
    return offsets[layout] + index * strides[layout];
  }
};

/// Covers layouts that have the same extents, on several threads if that pays. `weight` is the work
/// on one element, in steps. `visit` must not throw.
void for_each_stretch(const std::vector<Layout>& layouts, std::int64_t weight,
                      const std::function<void(const Stretch&)>& visit);

/// Calls task(0) … task(count − 1) on several threads, and throws what the first to fail threw.
/// Unless it `may_share` them, they take turns.
void for_each_task(std::int64_t count, const std::function<void(std::int64_t)>& task,
                   bool may_share = true);

}  // namespace kernelgate::reference
