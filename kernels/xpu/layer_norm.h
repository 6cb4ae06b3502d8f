// Every row takes the same three passes, since teams must meet at the same barriers. The first
// finds the mean to about 44 bits, and the row's scaling. The second sums the scaled distances from
// the f32 nearest to that mean, and their squares. No element is nearer to the mean than that
// centre is, so taking the shift's square from the mean square loses one bit at most. The third
// writes y. A row of one panel stays in local memory throughout; a longer one is read three times.
//
// The first pass gets the row from a `Source`'s Stager: stage_columns(segment) for what every row
// shares, and stage(first, count, buffer). Later passes find the same values in `x`.
#pragma once

#include "kernels/xpu/teams.h"

namespace kernelgate::xpu::norm {

struct Extent {
  Wide sum;
  Scaling scaling;

  friend Extent operator+(const Extent& a, const Extent& b) {
    return {a.sum + b.sum, {std::max(a.scaling.exponent, b.scaling.exponent)}};
  }
};

/// In units of the scaling, the mean is centre + shift.
struct Statistics {
  Scaling scaling;
  float factor;
  float centre;
  Wide shift = {};
  Wide variance = {};

  template <class T>
  Vector distance(const Local<T>& x, At at) const {
    return at.keep(x.load(at) * factor - centre);
  }
};

/// A function from a distance, a scale and a bias to y.
class Affine {
 public:
  Affine(const Statistics& statistics, float epsilon) : shift_(statistics.shift) {
    const Wide unit = statistics.scaling.inverse();
    wide_factor_ = unit / square_root(statistics.variance * unit * unit + epsilon);
    factor_ = static_cast<float>(wide_factor_);
    term_ = static_cast<float>(-shift_ * wide_factor_);
  }

  Vector operator()(const Vector& distance, const Vector& scale, const Vector& bias) const {
    // Within these bounds h cannot overflow, nor lose to underflow what a huge scale would restore.
    if (std::isnan(factor_) || (factor_ > 0x1p-60F && factor_ < 0x1p60F)) {
      return fma(fma(distance, factor_, term_), scale, bias);
    }
    return by_lane([&](int lane) {
      return (distance[lane] - shift_) * wide_factor_ * scale[lane] + bias[lane];
    });
  }

 private:
  Wide shift_;
  Wide wide_factor_;
  float factor_;
  float term_;
};

template <class T>
struct Matrix {
  static constexpr int kBytesPerColumn = 2 * sizeof(T) + 2 * sizeof(float);

  Teams teams;
  Global<T> x;
  PerColumn<T> scale;
  PerColumn<T> bias;
  Global<T> y;
  Global<float> mean;
  Global<float> variance;
  float epsilon;
};

template <class T, bool kHeld, class Source>
struct Normalize : Matrix<T> {
  using Matrix<T>::teams;
  using Stager = typename Source::Stager;

  Source source;

  /// Calls visit(segment) with each of the core's segments of a row in `buffer`. Only the first
  /// pass has a `stager`.
  template <class Visit>
  void pass(Core& core, std::int64_t row, Local<T>& buffer, Stager* stager,
            const Visit& visit) const {
    for (std::int64_t panel = 0; panel < teams.panels; ++panel) {
      const Segment segment = teams.segment(core, panel, row);
      if (segment.count == 0) return;
      const std::int64_t first = row * teams.rows.width + segment.column;
      if (stager != nullptr) {
        if (!kHeld) stager->stage_columns(segment);
        stager->stage(first, segment.count, buffer);
      } else if (!kHeld) {
        buffer.fill(this->x + first, segment.count);
      }
      visit(segment);
    }
  }

  Statistics measure(Core& core, std::int64_t row, Local<T>& buffer, Stager& stager) const {
    const Wide width = wide_count(teams.rows.width);
    Extent extent;
    pass(core, row, buffer, &stager, [&](Segment segment) {
      const Scaling scaling = Scaling::of(buffer, segment.count);
      const Vector factor = scaling.factor();
      LaneSums sums;
      for_each_vector(segment.count, [&](At at) { sums.add(buffer.load(at) * factor); });
      extent = extent + Extent{sums.total(scaling.exponent), scaling};
    });
    extent = sum_in_team(core, extent, teams.size);
    Statistics found{extent.scaling, extent.scaling.factor(),
                     static_cast<float>(extent.sum / width / extent.scaling.inverse())};

    LaneSums distances;
    LaneSums squares;
    pass(core, row, buffer, nullptr, [&](Segment segment) {
      for_each_vector(segment.count, [&](At at) {
        const Vector distance = found.distance(buffer, at);
        distances.add(distance);
        squares.add(distance * distance);
      });
    });
    const auto sums = sum_in_team(core, Pair<Wide>{distances.total(), squares.total()}, teams.size);
    found.shift = sums.first / width;
    found.variance = sums.second / width - found.shift * found.shift;
    return found;
  }

  void operator()(Core& core) const {
    Local<T> buffer(core, teams.segment_size);
    Local<float> gains(core, teams.segment_size);
    Local<float> offsets(core, teams.segment_size);
    const auto stage_columns = [&](Segment segment) {
      this->scale.stage(core, segment, gains);
      this->bias.stage(core, segment, offsets);
    };
    Stager stager(core, source, teams.segment_size);
    if (kHeld) {
      stage_columns(teams.segment(core, 0));
      stager.stage_columns(teams.segment(core, 0));
    }
    teams.for_each_row(core, [&](std::int64_t row) {
      const Statistics found = measure(core, row, buffer, stager);
      if (row >= teams.rows.count) return;
      const Affine affine(found, this->epsilon);
      pass(core, row, buffer, nullptr, [&](Segment segment) {
        if (!kHeld) stage_columns(segment);
        for_each_vector(segment.count, [&](At at) {
          buffer.store(at, affine(found.distance(buffer, at), gains.load(at), offsets.load(at)));
        });
        buffer.drain(this->y + (row * teams.rows.width + segment.column), segment.count);
      });
      if (!teams.is_leader(core)) return;
      const Wide unit = found.scaling.inverse();
      put(core, this->mean + row, static_cast<float>((found.centre + found.shift) * unit));
      put(core, this->variance + row, static_cast<float>(found.variance * unit * unit));
    });
  }
};

/// Writes y, mean and variance of `x`.
template <class T, class Source>
void normalize_rows(Driver& driver, const Call& call, const Tensor& x, const Source& source) {
  const Teams teams = Teams::over(driver, normalized_rows(call),
                                  Matrix<T>::kBytesPerColumn + Source::kBytesPerColumn);
  const Matrix<T> matrix{teams,
                         global<T>(x),
                         PerColumn<T>::of(call, "scale", 1),
                         PerColumn<T>::of(call, "bias", 0),
                         output<T>(call, "y"),
                         output<float>(call, "mean"),
                         output<float>(call, "variance"),
                         static_cast<float>(call.real("epsilon"))};
  const Grid grid = teams.grid(driver, teams.steps());
  if (teams.panels == 1) {
    driver.launch(grid, Normalize<T, true, Source>{matrix, source});
  } else {
    driver.launch(grid, Normalize<T, false, Source>{matrix, source});
  }
}

}  // namespace kernelgate::xpu::norm
