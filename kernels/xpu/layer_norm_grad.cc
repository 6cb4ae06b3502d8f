// A core keeps the same columns from row to row, so one read of x and dy gives dx and both column
// sums. dx needs two means along its row. For a row of one panel the team finds them as it goes;
// for a longer one an earlier launch leaves them in scratch.
#include "kernelgate/ops/layer_norm.h"
#include "kernels/xpu/columns.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

/// Of q, and of q·h.
using RowMeans = Pair<float>;

template <class T>
struct Inputs {
  Bands bands;
  Global<T> x;
  Global<T> dy;
  PerColumn<T> scale;
  Global<float> mean;
  Global<float> variance;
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
    mean_ = fetch(core_, in_.mean + row);
    const Wide divisor = Wide(fetch(core_, in_.variance + row)) + in_.epsilon;
    inverse_deviation_ = static_cast<float>(1 / square_root(divisor));
  }

  Pair<Wide> row_sums() const {
    LaneSums q_sums;
    LaneSums qh_sums;
    for_each_vector(count_, [&](At at) {
      const Vector q = dy_.load(at) * scale_.load(at);
      q_sums.add(q);
      qh_sums.add(q * h(at));
    });
    return {q_sums.total(), qh_sums.total()};
  }

  void add_to_columns(ColumnSums& dscale, ColumnSums& dbias) const {
    for_each_vector(count_, [&](At at) {
      const Vector dy = dy_.load(at);
      dscale.add(at, dy * h(at));
      dbias.add(at, dy);
    });
  }

  /// Spoils the staged dy.
  void write_dx(RowMeans means, Global<T> dx) {
    for_each_vector(count_, [&](At at) {
      const Vector centred = fma(dy_.load(at), scale_.load(at), -means.first);
      dy_.store(at, fma(h(at), -means.second, centred) * inverse_deviation_);
    });
    dy_.drain(dx + first_, count_);
  }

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

/// Every core must call it, with the sums of its own columns.
RowMeans means_in_team(Core& core, const Teams& teams, const Pair<Wide>& own) {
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

template <class T>
struct Differentiate {
  Inputs<T> in;
  /// Null for rows of one panel.
  Global<RowMeans> row_means;
  /// Each is null if its output is left out.
  Global<T> dx;
  StoredSums<Space::global> dscale_partials;
  StoredSums<Space::global> dbias_partials;

  void operator()(Core& core) const {
    const Bands& bands = in.bands;
    const Teams& teams = bands.teams;
    Staged<T> staged(core, in);
    bands.for_each_job(core, [&](std::int64_t band, std::int64_t panel) {
      const Segment columns = teams.segment(core, panel);
      staged.stage_scale(columns);
      ColumnSums dscale(core, columns.count);
      ColumnSums dbias(core, columns.count);
      teams.for_each_row(core, band, bands.count, [&](std::int64_t row) {
        staged.stage_row(row, teams.segment(core, panel, row));
        if (dscale_partials.high || dbias_partials.high) staged.add_to_columns(dscale, dbias);
        if (!dx) return;
        if (!row_means) {
          staged.write_dx(means_in_team(core, teams, staged.row_sums()), dx);
        } else if (row < teams.rows.count) {
          staged.write_dx(fetch(core, row_means + row), dx);
        }
      });
      if (dscale_partials.high) dscale.publish(teams, dscale_partials + bands.place(band, columns));
      if (dbias_partials.high) dbias.publish(teams, dbias_partials + bands.place(band, columns));
    });
  }
};

template <class T>
void gradient(Driver& driver, const Call& call) {
  const Bands bands = Bands::over(driver, normalized_rows(call), Staged<T>::kBytesPerColumn, 2);
  const Teams& teams = bands.teams;
  const Inputs<T> in{bands,
                     input<T>(call, "x"),
                     input<T>(call, "dy"),
                     PerColumn<T>::of(call, "scale", 1),
                     input<float>(call, "mean"),
                     input<float>(call, "variance"),
                     static_cast<float>(call.real("epsilon"))};
  Differentiate<T> kernel{.in = in, .dx = output<T>(call, "dx")};
  if (call.has_output("dscale")) kernel.dscale_partials = bands.make_partials(driver);
  if (call.has_output("dbias")) kernel.dbias_partials = bands.make_partials(driver);
  if (kernel.dx && teams.panels > 1) {
    kernel.row_means = driver.scratch<RowMeans>(teams.rows.count);
    driver.launch(teams.grid(driver, teams.steps()), FindRowMeans<T>{in, kernel.row_means});
  }
  driver.launch(bands.grid(driver), kernel);
  if (call.has_output("dscale")) {
    write_columns(driver, bands, call.output("dscale"), kernel.dscale_partials);
  }
  if (call.has_output("dbias")) {
    write_columns(driver, bands, call.output("dbias"), kernel.dbias_partials);
  }
}

}  // namespace

void add_layer_norm_grad(Operators& operators) {
  operators.add_floats(layer_norm_grad_schema(),
                       {gradient<float>, gradient<Float16>, gradient<BFloat16>});
}

}  // namespace kernelgate::xpu
