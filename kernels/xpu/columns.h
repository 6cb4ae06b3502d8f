// Sums down columns. A core sums its segment over the rows of its team, a cluster joins its teams
// through shared memory and leaves the sums of one band in scratch, and a last launch adds the
// bands.
#pragma once

#include "kernels/xpu/teams.h"

namespace kernelgate::xpu {

/// Two arrays of f32, which hold the parts of a LaneSums for each column.
template <Space kSpace>
struct StoredSums {
  Remote<float, kSpace> high;
  Remote<float, kSpace> low;

  StoredSums operator+(std::int64_t columns) const { return {high + columns, low + columns}; }
};

/// The same in local memory, from zero.
class ColumnSums {
 public:
  static constexpr int kBytesPerColumn = 2 * sizeof(float);

  ColumnSums(Core& core, int columns);

  void add(At at, const Vector& terms);
  /// Rounded to f32.
  Vector load(At at) const { return high_.load(at); }

  /// Takes as much local memory again while it runs.
  template <Space kSpace>
  void add(StoredSums<kSpace> others) {
    ColumnSums staged(core_, columns_);
    staged.high_.fill(others.high, columns_);
    staged.low_.fill(others.low, columns_);
    for_each_vector(columns_, [&](At at) {
      const Vector high = staged.high_.load(at);
      add(at, high);
      add(at, select(is_finite(high), staged.low_.load(at), 0.0F));
    });
  }

  /// Joins the sums of the cluster's teams, and writes them to `to`. Every core must call it.
  void publish(const Teams& teams, StoredSums<Space::global> to);

 private:
  template <Space kSpace>
  void drain(StoredSums<kSpace> to) const {
    high_.drain(to.high, columns_);
    low_.drain(to.low, columns_);
  }

  Core& core_;
  int columns_;
  Local<float> high_;
  Local<float> low_;
};

/// How clusters share a matrix: a job is one panel of one band of rows.
struct Bands {
  Teams teams;
  std::int64_t count;

  /// For a kernel that takes so much local memory for each column, beside its `sums` ColumnSums.
  static Bands over(const Driver& driver, Rows rows, int local_bytes, int sums);

  Grid grid(const Driver& driver) const {
    return teams.grid(driver, count * teams.panels, ColumnSums::kBytesPerColumn);
  }
  /// Scratch memory for a row of sums from each band.
  StoredSums<Space::global> make_partials(Driver& driver) const;

  /// Calls visit(band, panel) for each of this cluster's jobs.
  template <class Visit>
  void for_each_job(const Core& core, const Visit& visit) const {
    for (std::int64_t job = core.cluster(); job < count * teams.panels;
         job += core.grid().clusters) {
      visit(job / teams.panels, job % teams.panels);
    }
  }

  /// Where a job's sums for this segment lie, from the start of the partials.
  std::int64_t place(std::int64_t band, Segment segment) const {
    return band * teams.rows.width + segment.column;
  }
};

/// The unit of the sums that write_columns takes as `huge`.
inline constexpr float kHuge = 0x1p64F;

/// Adds up the bands of `partials`, and those of `huge` unless it is null, into `result`.
void write_columns(Driver& driver, const Bands& bands, const Tensor& result,
                   StoredSums<Space::global> partials, StoredSums<Space::global> huge = {});

}  // namespace kernelgate::xpu
