// Element-wise work on a list of tensors in one launch, from a table of them in scratch memory.
#pragma once

#include <vector>

#include "kernels/xpu/tiles.h"

namespace kernelgate::xpu {

/// The usual member of a list. Another kind needs the same last two fields.
template <class T>
struct Member {
  Global<T> from;
  Global<T> to;
  std::int64_t elements = 0;
  /// The tiles of this member and of those before it.
  std::int64_t end_tile = 0;
};

template <class Entry>
struct List {
  Global<Entry> table;
  std::int64_t size;
  std::int64_t tiles;
  int tile_size;

  /// For a kernel whose buffers take so many bytes for each element.
  static List upload(Driver& driver, std::vector<Entry> members, int bytes_per_element) {
    std::erase_if(members, [](const Entry& member) { return member.elements == 0; });
    if (members.empty()) return {};
    const std::int64_t longest = std::ranges::max(members, {}, &Entry::elements).elements;
    const int tile_size = Tiles::over(driver, longest, bytes_per_element).size;
    std::int64_t tiles = 0;
    for (Entry& member : members) {
      tiles += divide_up(member.elements, tile_size);
      member.end_tile = tiles;
    }
    const auto table = driver.scratch<Entry>(std::ssize(members));
    driver.upload<Entry>(members, table);
    return {table, std::ssize(members), tiles, tile_size};
  }

  /// Calls visit(member, first, count) for each of this core's tiles.
  template <class Visit>
  void for_each(Core& core, const Visit& visit) const {
    Entry member;
    for_each_task(core, tiles, [&](std::int64_t tile) {
      if (tile >= member.end_tile) member = holder_of(core, tile);
      const std::int64_t first_tile = member.end_tile - divide_up(member.elements, tile_size);
      const std::int64_t first = (tile - first_tile) * tile_size;
      visit(member, first,
            static_cast<int>(std::min<std::int64_t>(tile_size, member.elements - first)));
    });
  }

  Entry holder_of(Core& core, std::int64_t tile) const {
    std::int64_t low = 0;
    for (std::int64_t high = size - 1; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (fetch(core, table + middle).end_tile > tile) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return fetch(core, table + low);
  }
};

}  // namespace kernelgate::xpu
