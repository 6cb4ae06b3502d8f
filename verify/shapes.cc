#include "verify/shapes.h"

namespace kernelgate::verify {
namespace {

std::vector<std::int64_t> around(std::initializer_list<std::int64_t> sizes) {
  std::vector<std::int64_t> result;
  for (const std::int64_t size : sizes) {
    result.insert(result.end(), {size - 1, size, size + 1});
  }
  return result;
}

}  // namespace

ShapeSet shapes_for(Layout layout) {
  ShapeSet set{.edges = {{0, 8}},
               .ragged = {{3, 37}, {11, 19}, {2, 131}, {5, 293}},
               .threaded = {131, 263},
               .whole = {{19, 40}, {11, 1544}, {2, 16392}},
               .large = {{65537, 3}, {2, 131071}, {512, 768}, {64, 4096}},
               .larger = {{1048583, 2}, {2, 1048583}, {4096, 1024}, {2048, 4096}, {512, 11008}}};
  const std::vector<std::int64_t> widths = around({2, 4, 8, 16, 32, 64, 128, 256});
  if (layout == Layout::elements) {
    set.whole = {{11, 1544}};
    set.edges.insert(set.edges.end(), {Shape(), {0}, {3, 5, 7}, {97}, {1021}});
    for (const std::int64_t count : widths) {
      set.edges.push_back({count});
    }
    for (const std::int64_t count : around({1024, 4096, 8192, 32768})) {
      set.edges.push_back({count});
    }
    return set;
  }
  set.edges.insert(set.edges.end(), {{1, 1}, {97, 101}, {1, 4099}, {4099, 5}});
  for (const std::int64_t width : widths) {
    set.edges.push_back({3, width});
  }
  for (const std::int64_t width : around({2048})) {
    set.edges.push_back({9, width});
  }
  for (const std::int64_t rows : around({8, 64})) {
    set.edges.push_back({rows, 17});
  }
  if (layout == Layout::rows) {
    set.edges.insert(set.edges.end(), {{2, 3, 5}, {2, 3, 2, 33}});
    // In one type or another, each is the most that a GPU's warp or block holds.
    for (const std::int64_t width : {512, 1024, 4096, 8192, 16384}) {
      set.edges.insert(set.edges.end(), {{2, width}, {2, width + 1}});
    }
  }
  if (layout == Layout::columns) set.edges.push_back({5, 0});
  return set;
}

}  // namespace kernelgate::verify
