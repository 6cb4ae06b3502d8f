// A core keeps the same columns from row to row, so one read of x and dy gives dx and both column
// sums. dx needs two means along its row. For a row of one panel the team finds them as it goes;
// for a longer one an earlier launch leaves them in scratch.
//
// The last step belongs to a `Gradients`. If it is_wanted(), its write(core, row, means, third) may
// spoil the staged row. Where its kSums is 3, it adds to a third column sum. Where it is 1, the
// gradient is rms_norm's, which has no mean and no bias.
#pragma once

#include "kernels/ops/norm_gradient.h"
#include "kernels/xpu/columns.h"

namespace kernelgate::xpu::norm_gradient {

/// Of q, and of q·h.
using RowMeans = Pair<float>;

template <class T>
struct Inputs {
  Bands bands;
  Global<T> x;
  Global<T> dy;
  PerColumn<T> scale;
  /// For rms_norm, there is no mean, and the spread is the inverse root mean square.
  Global<float> mean;
  Global<float> spread;
  float epsilon;
};

/// A core's segment of a row, in local memory.
template <class T>
class Staged {
 public:
  static constexpr int kBytesPerColumn = 2 * sizeof(T) + sizeof(float);

  Staged(Core& core, const Inputs<T>& in)
      : core_(core),
        in_(in),
        x_(core, in.bands.teams.segment_size),
        dy_(core, in.bands.teams.segment_size),
        scale_(core, in.bands.teams.segment_size) {}

  void stage_scale(Segment segment) { in_.scale.stage(core_, segment, scale_); }

  void stage_row(std::int64_t row, Segment segment) {
    first_ = row * in_.bands.teams.rows.width + segment.column;
    count_ = segment.count;
    if (count_ == 0) return;
    x_.fill(in_.x + first_, count_);
    dy_.fill(in_.dy + first_, count_);
    const float spread = fetch(core_, in_.spread + row);
    mean_ = in_.mean ? fetch(core_, in_.mean + row) : 0;
    inverse_deviation_ =
        in_.mean ? static_cast<float>(1 / square_root(Wide(spread) + in_.epsilon)) : spread;
  }

  Pair<Wide> row_sums() const {
    LaneSums q_sums;
    LaneSums qh_sums;
    for_each_vector(count_, [&](At at) {
      const Vector q = dy_.load(at) * scale_.load(at);
      if (in_.mean) q_sums.add(q);
      qh_sums.add(q * h(at));
    });
    return {q_sums.total(), qh_sums.total()};
  }

  void add_to_columns(ColumnSums& dscale, ColumnSums& dbias) const {
    for_each_vector(count_, [&](At at) {
      const Vector dy = dy_.load(at);
      dscale.add(at, dy * h(at));
      if (in_.mean) dbias.add(at, dy);
    });
  }

  /// dx is bracket·s.
  Vector bracket(At at, RowMeans means) const {
    return fma(h(at), -means.second, fma(dy_.load(at), scale_.load(at), -means.first));
  }
  float s() const { return inverse_deviation_; }

  /// Where the segment starts in the matrix, and its length.
  std::int64_t first() const { return first_; }
  int count() const { return count_; }
  Local<T>& x() { return x_; }
  Local<T>& dy() { return dy_; }

 private:
  Vector h(At at) const { return at.keep((x_.load(at) - mean_) * inverse_deviation_); }

  Core& core_;
  const Inputs<T>& in_;
  Local<T> x_;
  Local<T> dy_;
  Local<float> scale_;
  std::int64_t first_ = 0;
  int count_ = 0;
  float mean_ = 0;
  float inverse_deviation_ = 0;
};

/// The Gradients of a plain norm.
template <class T, int kColumnSums>
struct InputGradient {
  static constexpr int kBytesPerColumn = 0;
  static constexpr int kSums = kColumnSums;

  /// Null if it is left out.
  Global<T> dx;

  bool is_wanted() const { return static_cast<bool>(dx); }

  void write(Core& /*core*/, Staged<T>& row, RowMeans means, ColumnSums& /*third*/) const {
    for_each_vector(row.count(),
                    [&](At at) { row.dy().store(at, row.bracket(at, means) * row.s()); });
    row.dy().drain(dx + row.first(), row.count());
  }
};

/// Every core must call it, with the sums of its own columns.
inline RowMeans means_in_team(Core& core, const Teams& teams, const Pair<Wide>& own) {
  const Pair<Wide> sums = sum_in_team(core, own, teams.size);
  const Wide width = wide_count(teams.rows.width);
  return {static_cast<float>(sums.first / width), static_cast<float>(sums.second / width)};
}

template <class T>
struct FindRowMeans {
  Inputs<T> in;
  Global<RowMeans> row_means;

  void operator()(Core& core) const {
    const Teams& teams = in.bands.teams;
    Staged<T> staged(core, in);
    teams.for_each_row(core, [&](std::int64_t row) {
      Pair<Wide> sums;
      for (std::int64_t panel = 0; panel < teams.panels; ++panel) {
        const Segment segment = teams.segment(core, panel, row);
        staged.stage_scale(segment);
        staged.stage_row(row, segment);
        sums = sums + staged.row_sums();
      }
      const RowMeans means = means_in_team(core, teams, sums);
      if (teams.is_leader(core) && row < teams.rows.count) put(core, row_means + row, means);
    });
  }
};

template <class T, class Gradients>
struct Differentiate {
  Inputs<T> in;
  Gradients gradients;
  /// Null for rows of one panel.
  Global<RowMeans> row_means = {};
  /// Of dscale, dbias and the third sum. Each is null if its output is left out.
  std::array<StoredSums<Space::global>, 3> partials = {};

  void operator()(Core& core) const {
    const Bands& bands = in.bands;
    const Teams& teams = bands.teams;
    Staged<T> staged(core, in);
    bands.for_each_job(core, [&](std::int64_t band, std::int64_t panel) {
      const Segment columns = teams.segment(core, panel);
      staged.stage_scale(columns);
      std::array<ColumnSums, 3> sums{ColumnSums(core, columns.count),
                                     ColumnSums(core, in.mean ? columns.count : 0),
                                     ColumnSums(core, partials[2].high ? columns.count : 0)};
      teams.for_each_row(core, band, bands.count, [&](std::int64_t row) {
        staged.stage_row(row, teams.segment(core, panel, row));
        if (partials[0].high || partials[1].high) staged.add_to_columns(sums[0], sums[1]);
        if (!gradients.is_wanted()) return;
        if (!row_means) {
          gradients.write(core, staged, means_in_team(core, teams, staged.row_sums()), sums[2]);
        } else if (row < teams.rows.count) {
          gradients.write(core, staged, fetch(core, row_means + row), sums[2]);
        }
      });
      for (std::size_t sum = 0; sum < sums.size(); ++sum) {
        if (partials[sum].high)
          sums[sum].publish(teams, partials[sum] + bands.place(band, columns));
      }
    });
  }
};

/// `x` is what was normalised, and `third` the output of the Gradients' column sum, if there is
/// one.
template <class T, class Gradients>
void differentiate(Driver& driver, const Call& call, const Tensor& x, const Gradients& gradients,
                   std::span<Tensor> third) {
  const NormGradient norm = NormGradient::of(call);
  const Bands bands = Bands::over(
      driver, norm.rows, Staged<T>::kBytesPerColumn + Gradients::kBytesPerColumn, Gradients::kSums);
  const Teams& teams = bands.teams;
  const Inputs<T> in{bands,
                     global<T>(x),
                     input<T>(call, "dy"),
                     PerColumn<T>::of(call, norm.scale, 1, norm.scale_offset),
                     norm.mean != nullptr ? global<float>(*norm.mean) : Global<float>(),
                     global<float>(norm.spread),
                     static_cast<float>(norm.epsilon)};
  const std::array outputs{norm.dscale, norm.dbias, third};

  Differentiate<T, Gradients> kernel{in, gradients};
  for (std::size_t sum = 0; sum < outputs.size(); ++sum) {
    if (!outputs[sum].empty()) kernel.partials[sum] = bands.make_partials(driver);
  }
  if (gradients.is_wanted() && teams.panels > 1) {
    kernel.row_means = driver.scratch<RowMeans>(teams.rows.count);
    driver.launch(teams.grid(driver, teams.steps()), FindRowMeans<T>{in, kernel.row_means});
  }
  driver.launch(bands.grid(driver), kernel);
  for (std::size_t sum = 0; sum < outputs.size(); ++sum) {
    if (!outputs[sum].empty())
      write_columns(driver, bands, outputs[sum].front(), kernel.partials[sum]);
  }
}

}  // namespace kernelgate::xpu::norm_gradient
