// Work on a matrix. A row is too long for one core's local memory, so a team of cores in one
// cluster takes it, a segment of columns each. A row that is too long for a whole cluster is cut
// into panels first. Barriers are for the whole cluster, so its teams move in step, a row each, and
// a core that has nothing left goes along with an empty segment.
#pragma once

#include "kernels/ops/rows.h"
#include "kernels/xpu/sums.h"
#include "kernels/xpu/tiles.h"

namespace kernelgate::xpu {

/// The columns that a core has of a row.
struct Segment {
  std::int64_t column;
  int count;
};

struct Teams {
  Rows rows;
  /// The columns of a full segment.
  int segment_size;
  /// The cores of a team, and the teams of a cluster.
  int size;
  int count;
  std::int64_t panels;

  /// For a kernel that takes so many bytes of local and of shared memory for each of its columns.
  static Teams over(const Driver& driver, Rows rows, int local_bytes, int shared_bytes = 1) {
    // Longer segments would mean more cores that each fetch the same scale, or keep the same sums.
    constexpr std::int64_t kLongestSegment = 256;
    const XpuOptions& options = driver.options();
    const std::int64_t wanted = std::min(rows.width, kLongestSegment);
    const int segment_size = std::min(
        whole_vectors(wanted, buffer_bytes(options), local_bytes),
        whole_vectors(wanted, options.shared_bytes / options.cores - kTeamSumBytes, shared_bytes));
    const std::int64_t segments = std::max<std::int64_t>(divide_up(rows.width, segment_size), 1);
    const std::int64_t size = std::min(segments, options.cores);
    const std::int64_t count = std::clamp<std::int64_t>(rows.count, 1, options.cores / size);
    return {rows, segment_size, static_cast<int>(size), static_cast<int>(count),
            divide_up(segments, size)};
  }

  int cores() const { return size * count; }
  /// In a step, each team of a cluster takes one row.
  std::int64_t steps() const { return divide_up(rows.count, count); }

  /// A cluster for each job, as far as they go.
  Grid grid(const Driver& driver, std::int64_t jobs, int shared_bytes_per_column = 0) const {
    return {static_cast<int>(std::clamp<std::int64_t>(jobs, 1, driver.options().clusters)), cores(),
            cores() * (kTeamSumBytes + std::int64_t{segment_size} * shared_bytes_per_column)};
  }

  bool is_leader(const Core& core) const { return core.index() % size == 0; }

  Segment segment(const Core& core, std::int64_t panel) const {
    const std::int64_t column = (panel * size + core.index() % size) * segment_size;
    return {column,
            static_cast<int>(std::clamp<std::int64_t>(rows.width - column, 0, segment_size))};
  }
  /// Empty past the last row.
  Segment segment(const Core& core, std::int64_t panel, std::int64_t row) const {
    return row < rows.count ? segment(core, panel) : Segment{0, 0};
  }

  /// Calls visit(row) for every `bands`-th step from `band` on. The row may be past the last.
  template <class Visit>
  void for_each_row(const Core& core, std::int64_t band, std::int64_t bands,
                    const Visit& visit) const {
    for (std::int64_t step = band; step < steps(); step += bands) {
      visit(step * count + core.index() / size);
    }
  }
  /// The same, with a band for each cluster.
  template <class Visit>
  void for_each_row(const Core& core, const Visit& visit) const {
    for_each_row(core, core.cluster(), core.grid().clusters, visit);
  }
};

/// A per-column input such as layer_norm's `scale`: in T, in f32, or absent and all `fallback`.
template <class T>
struct PerColumn {
  Global<T> narrow;
  Global<float> wide;
  float fallback;
  /// It is added to an input that is present.
  float offset;

  static PerColumn of(const Call& call, std::string_view name, float fallback, double offset = 0) {
    const bool is_narrow = call.has_input(name) && call.input(name).dtype() != DType::f32;
    return is_narrow
               ? PerColumn{input<T>(call, name), {}, fallback, static_cast<float>(offset)}
               : PerColumn{{}, input<float>(call, name), fallback, static_cast<float>(offset)};
  }

  /// Takes a buffer of T while it runs.
  void stage(Core& core, Segment segment, Local<float>& to) const {
    if (wide) {
      to.fill(wide + segment.column, segment.count);
    } else if (narrow) {
      Local<T> stored(core, segment.count);
      stored.fill(narrow + segment.column, segment.count);
      for_each_vector(segment.count, [&](At at) { to.store(at, stored.load(at)); });
    } else {
      for_each_vector(segment.count, [&](At at) { to.store(at, fallback); });
      return;
    }
    if (offset != 0)
      for_each_vector(segment.count, [&](At at) { to.store(at, offset + to.load(at)); });
  }
};

}  // namespace kernelgate::xpu
