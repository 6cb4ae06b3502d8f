// A pass over the row sums the distances from a centre, and their squares. That is accurate only if
// the centre is within σ/4 of the mean, or is the mean rounded to C, so the pass is repeated from a
// better centre until one of these holds. The first centre is 0: most activations need one pass. A
// row whose squares leave the range of C, as a constant one's do, takes a slow path.
#pragma once

#include "kernels/cuda/rows.cuh"

namespace KERNELGATE_CUDA::norm {

/// For a matrix that is an input.
struct AlreadyMade {
  bool is_aligned() const { return true; }
};

inline constexpr int kPacks = 4;
/// A team of 1,024 leaves 64 registers to a thread, which is enough for an input of f32 alone.
template <class T, class MakePack>
constexpr int kLargestTeam =
    std::is_same_v<T, float> && std::is_same_v<MakePack, AlreadyMade> ? 1024 : 512;

/// A row's mean is centre + shift: the first is a value of C, and the second is small beside σ.
template <class C>
struct Statistics {
  C centre = 0;
  Compensated<C> shift;
  Compensated<C> variance;
};

template <class T, class C = Compute<T>>
struct Matrix {
  Rows rows;
  Teams teams;
  Pointer<const T> x;
  PerColumn<T> scale;
  PerColumn<T> bias;
  Pointer<T> y;
  Pointer<C> mean;
  Pointer<C> variance;
  C epsilon;
  Compensated<C> share;
};

/// Returns false if the row holds a NaN or an infinity, or its squares leave the range of C.
template <class T, class Row, class C>
__device__ bool measure(const Team& team, Row& row, const Matrix<T, C>& matrix,
                        Statistics<C>& found) {
  // Each pass gains about 20 bits of the mean, so three reach its nearest value of C.
  constexpr int kMostPasses = 4;
#pragma unroll 1
  for (int pass = 0; pass < kMostPasses; ++pass) {
    Pair<Compensated<C>> sums{};
    row.for_each([&](auto at, const auto& x, int /*pack*/) {
      const auto distance = by_lane<kLanes<T>>(
          [&](int lane) { return at.has(lane) ? widen(x[lane]) - found.centre : 0; });
      sums = sums + Pair<Compensated<C>>{{sum_of(distance)}, {dot(distance, distance)}};
    });
    sums = team.sum(sums);
    const Compensated<C> mean_square = sums.second * matrix.share;
    if (!(mean_square.high >= kSmallestMeanSquare<C> &&
          sums.second.high + matrix.epsilon <= kLargestTerm<C> / 2)) {
      return false;
    }
    found.shift = sums.first * matrix.share;
    const Compensated<C> shift_squared = found.shift * found.shift;
    found.variance = mean_square - shift_squared;
    if (16 * shift_squared.high <= found.variance.high) return true;
    const C nearest = rounded(Compensated<C>{found.centre} + found.shift);
    if (nearest == found.centre) return true;
    found.centre = nearest;
  }
  return false;
}

/// The whole of a row in the wide type, an element at a time. A thread reads only its own packs.
/// Given a reference to the matrix, nvcc 13.0 splits the caller's vector stores into words.
template <class T, class C = Compute<T>>
[[gnu::noinline]] __device__ void normalize_wide(Matrix<T> matrix, Team team, std::int64_t row) {
  const std::int64_t width = matrix.rows.width;
  const std::int64_t first = row * width;
  const auto x = [&](std::int64_t column) { return Wide<C>(widen(matrix.x.read(first + column))); };
  const auto for_each_column = [&](const auto& visit) {
#pragma unroll 1
    for (std::int64_t column = team.rank() * kLanes<T>; column < width;) {
      visit(column);
      if (++column % kLanes<T> == 0) column += (team.size() - 1) * kLanes<T>;
    }
  };
  const auto average = [&](const auto& term) {
    Wide<C> sum = 0;
    for_each_column([&](std::int64_t column) { sum = sum + term(x(column)); });
    return team.sum(sum) / static_cast<double>(width);
  };
  const auto centre = static_cast<C>(average([](Wide<C> value) { return value; }));
  const Wide<C> shift = average([&](Wide<C> value) { return value - centre; });
  const auto distance = [&](Wide<C> value) { return (value - centre) - shift; };
  const Wide<C> variance =
      average([&](Wide<C> value) { return distance(value) * distance(value); });
  const Wide<C> factor = 1 / square_root(variance + matrix.epsilon);
  for_each_column([&](std::int64_t column) {
    const Part<1> at{column, 1};
    const Wide<C> y = distance(x(column)) * factor * matrix.scale[at][0] + matrix.bias[at][0];
    matrix.y.write(first + column, narrow<T>(y));
  });
  if (team.rank() != 0) return;
  matrix.mean.write(row, static_cast<C>(centre + shift));
  matrix.variance.write(row, static_cast<C>(variance));
}

template <class T, class At, bool kHeld, class MakePack, class C = Compute<T>>
struct Normalize {
  // Room for 768 threads is 80 registers each, which keeps more 16-bit rows in flight.
  static constexpr bool kIsUsual16Bit = sizeof(T) == 2 && kHeld && std::is_same_v<At, Whole<8>> &&
                                        std::is_same_v<MakePack, AlreadyMade>;
  static constexpr LaunchBounds kBounds{kIsUsual16Bit ? 768 : kLargestTeam<T, MakePack>, 1};

  Matrix<T> matrix;
  MakePack make_pack;

  template <class Row>
  __device__ void normalize(Row& row, const Statistics<C>& statistics, Pointer<T> y) const {
    const C factor = inverse_root(statistics.variance + Compensated<C>{matrix.epsilon});
    const C term = -rounded(statistics.shift * Compensated<C>{factor});
    row.for_each([&](At at, const auto& x, int /*pack*/) {
      const auto scale = matrix.scale[at];
      const auto bias = matrix.bias[at];
      store(y, at, [&](int lane) {
        const C h = std::fma(widen(x[lane]) - statistics.centre, factor, term);
        return std::fma(h, scale[lane], bias[lane]);
      });
    });
  }

  __device__ void operator()() const {
    const Team team(matrix.teams);
    const Rows rows = matrix.rows;
    for (std::int64_t index = team.first_row(); index < rows.count; index += team.row_step()) {
      const std::int64_t first = index * rows.width;
      if constexpr (!std::is_same_v<MakePack, AlreadyMade>) {
        auto inputs = slice_of<At, MakePack::kPacks, false>(
            team, rows.width, [&](At at) { return make_pack.read(first, at); });
        inputs.for_each(
            [&](At at, const auto& loaded, int /*pack*/) { make_pack.write(first, at, loaded); });
      }
      auto row = slice_of<At, kPacks, kHeld>(team, rows.width,
                                             [x = matrix.x + first](At at) { return load(x, at); });
      Statistics<C> statistics;
      if (!measure(team, row, matrix, statistics)) {
        normalize_wide(matrix, team, index);
        continue;
      }
      normalize(row, statistics, matrix.y + first);
      if (team.rank() == 0) {
        matrix.mean.write(index, rounded(Compensated<C>{statistics.centre} + statistics.shift));
        matrix.variance.write(index, rounded(statistics.variance));
      }
    }
  }
};

/// Writes y, mean and variance of `x`. First make_pack.write(first, at, make_pack.read(first, at))
/// makes each pack of the row that starts at element `first`.
template <class T, class MakePack>
void normalize_rows(Stream& stream, const Call& call, const Tensor& x, const MakePack& make_pack) {
  using C = Compute<T>;
  constexpr int kN = kLanes<T>;
  const Rows rows = normalized_rows(call);
  if (rows.count == 0) return;
  const Teams teams = Teams::for_width(rows.width, kPacks * kN, kLargestTeam<T, MakePack>);
  const Matrix<T> matrix{rows,
                         teams,
                         Pointer<const T>(x),
                         PerColumn<T>::of(call, "scale", 1),
                         PerColumn<T>::of(call, "bias", 0),
                         output<T>(call, "y"),
                         output<C>(call, "mean"),
                         output<C>(call, "variance"),
                         static_cast<C>(call.real("epsilon")),
                         share_of<C>(rows.width)};
  const Grid grid{blocks_for(divide_up(rows.count, teams.per_block()), stream.limits()),
                  teams.threads(), block_sum_bytes<Pair<Compensated<C>>>(teams.threads())};
  const bool whole_packs = rows.width % kN == 0 && aligned<kN>(matrix.x, matrix.y) &&
                           matrix.scale.is_aligned() && matrix.bias.is_aligned() &&
                           make_pack.is_aligned();
  choose_variant<kN>(whole_packs, teams.hold_rows, [&]<class At, class Held>(At, Held) {
    stream.launch(grid, Normalize<T, At, Held::value, MakePack>{matrix, make_pack});
  });
}

}  // namespace KERNELGATE_CUDA::norm
