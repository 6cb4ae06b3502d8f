// Element-wise work. A tile is as much as fits in local memory, and the cores take tiles in turn.
#pragma once

#include "kernels/core/arithmetic.h"
#include "kernels/xpu/driver.h"

namespace kernelgate::xpu {

/// The elements of a buffer for `wanted` of them, if `bytes` have room for so many: whole vectors,
/// and at least one.
inline int whole_vectors(std::int64_t wanted, std::int64_t bytes, int bytes_per_element) {
  const std::int64_t vectors =
      std::min(divide_up(wanted, kLanes), bytes / bytes_per_element / kLanes);
  return static_cast<int>(std::max<std::int64_t>(vectors, 1) * kLanes);
}

/// The local memory for a kernel's buffers. The rest is for their alignment, and for single values.
inline std::int64_t buffer_bytes(const XpuOptions& options) {
  return options.local_bytes - 6 * kLocalAlignment;
}

/// A core for each task, as far as they go, and at least one.
inline Grid grid_for(std::int64_t tasks, const XpuOptions& options) {
  const std::int64_t cores = std::clamp<std::int64_t>(tasks, 1, options.cores);
  const std::int64_t clusters =
      std::clamp<std::int64_t>(divide_up(tasks, cores), 1, options.clusters);
  return {static_cast<int>(clusters), static_cast<int>(cores)};
}

/// Calls visit(task) for each of this core's tasks.
template <class Visit>
void for_each_task(const Core& core, std::int64_t tasks, const Visit& visit) {
  const Grid& grid = core.grid();
  const int cores = grid.clusters * grid.cores;
  for (std::int64_t task = core.cluster() * grid.cores + core.index(); task < tasks;
       task += cores) {
    visit(task);
  }
}

struct Tiles {
  std::int64_t elements;
  int size;

  /// For a kernel whose buffers take so many bytes for each element.
  static Tiles over(const Driver& driver, std::int64_t elements, int bytes_per_element) {
    return {elements, whole_vectors(elements, buffer_bytes(driver.options()), bytes_per_element)};
  }

  std::int64_t count() const { return divide_up(elements, size); }
  Grid grid(const Driver& driver) const { return grid_for(count(), driver.options()); }

  /// Calls visit(first, count) for each of this core's tiles.
  template <class Visit>
  void for_each(const Core& core, const Visit& visit) const {
    for_each_task(core, count(), [&](std::int64_t tile) {
      visit(tile * size, static_cast<int>(std::min<std::int64_t>(size, elements - tile * size)));
    });
  }
};

/// Stages each tile of x, has change(buffer, count) rewrite it, and drains it to y.
template <class T, class Change>
void rewrite_tiles(Core& core, const Tiles& tiles, Global<T> x, Global<T> y, const Change& change) {
  Local<T> buffer(core, tiles.size);
  tiles.for_each(core, [&](std::int64_t first, int count) {
    buffer.fill(x + first, count);
    change(buffer, count);
    buffer.drain(y + first, count);
  });
}

/// y = function(x), on vectors or, for integers, on the scalar unit.
template <class T, class Function>
struct Transform {
  Tiles tiles;
  Global<T> x;
  Global<T> y;
  Function function;

  void operator()(Core& core) const {
    rewrite_tiles(core, tiles, x, y, [&](Local<T>& buffer, int count) {
      if constexpr (std::is_integral_v<T>) {
        for (int index = 0; index < count; ++index) {
          buffer.set(index, function(buffer.get(index)));
        }
      } else {
        for_each_vector(count, [&](At at) { buffer.store(at, function(buffer.load(at))); });
      }
    });
  }
};

template <class T, class Function>
void transform(Driver& driver, const Tensor& x, const Tensor& y, const Function& function) {
  const Tiles tiles = Tiles::over(driver, x.elements(), sizeof(T));
  driver.launch(tiles.grid(driver),
                Transform<T, Function>{tiles, global<T>(x), global<T>(y), function});
}

}  // namespace kernelgate::xpu
