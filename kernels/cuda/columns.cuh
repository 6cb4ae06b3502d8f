// Sums down columns, in two launches: over each band of rows, then over the bands.
#pragma once

#include "kernels/cuda/sums.cuh"
#include "kernels/ops/rows.h"

namespace KERNELGATE_CUDA {

/// The rows that are added in C before their sum is widened.
inline constexpr int kRowsPerGroup = 8;

/// How many of a block's threads lie side by side, the rest being stacked down the rows: a power of
/// two. That is `usual`, unless there are too few columns for it, or too few rows to stack.
inline int threads_across(std::int64_t across, std::int64_t rows, int usual) {
  const auto power_for = [](std::int64_t count, std::int64_t most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min(count, most))));
  };
  const int stacked = power_for(divide_up(rows, kRowsPerGroup), kBlock);
  return power_for(across, std::max(usual, kBlock / stacked));
}

/// Adds up `partials`, which holds one row of Wide<C> for each band, into `result`. Its type gives
/// C.
void write_column_sums(Stream& stream, const void* partials, Rows bands, const Tensor& result);

/// The column sums of `x`, whose compute type is that of `result`.
void sum_columns(Stream& stream, const Tensor& x, Rows rows, const Tensor& result);

/// terms(row, at) gives a pack of C to add.
template <class C, class At, class Terms>
struct SumBands {
  static constexpr LaunchBounds kBounds{.blocks = 2};
  static constexpr int kN = At::kSize;

  Terms terms;
  Rows rows;
  int across;
  std::int64_t stripes;
  std::int64_t band_rows;
  Pointer<Wide<C>> partials;

  /// Adds `count` rows in C or, if that might have overflowed, in the wide type.
  template <int kCount>
  __device__ void add_group(std::int64_t top, int step, At at, Pack<Total<C>, kN>& totals) const {
    Pack<C, kN> sums = terms(top, at);
#pragma unroll
    for (int row = 1; row < kCount; ++row) {
      const Pack<C, kN> next = terms(top + row * step, at);
      sums = by_lane<kN>([&](int lane) { return sums[lane] + next[lane]; });
    }
#pragma unroll
    for (int lane = 0; lane < kN; ++lane) {
      if (!at.has(lane)) continue;
      if (std::abs(sums[lane]) <= kLargestTerm<C>) {
        totals[lane].add(sums[lane]);
        continue;
      }
#pragma unroll 1
      for (int row = 0; row < kCount; ++row) {
        totals[lane].add_wide(terms(top + row * step, Part<1>{at.index + lane, 1})[0]);
      }
    }
  }

  __device__ void operator()() const {
    const std::int64_t band = blockIdx.x / stripes;
    const std::int64_t column = (blockIdx.x % stripes * across + threadIdx.x % across) * kN;
    const int step = kBlock / across;
    Pack<Total<C>, kN> totals;
    if (column < rows.width) {
      const At at = At::at(column, rows.width);
      const std::int64_t end = std::min((band + 1) * band_rows, rows.count);
      std::int64_t row = band * band_rows + threadIdx.x / across;
      for (; row + (kRowsPerGroup - 1) * step < end; row += kRowsPerGroup * step) {
        add_group<kRowsPerGroup>(row, step, at, totals);
      }
      for (; row < end; row += step) {
        add_group<1>(row, step, at, totals);
      }
    }
#pragma unroll
    for (int lane = 0; lane < kN; ++lane) {
      const Wide<C> sum = sum_in_block(totals[lane].value(), across);
      if (threadIdx.x / across == 0 && column + lane < rows.width) {
        partials.write(band * rows.width + column + lane, sum);
      }
    }
  }
};

/// Writes the column sums of terms(row, at), on packs of T, to `result`.
template <class T, class Terms>
void sum_terms(Stream& stream, const Terms& terms, Rows rows, bool is_aligned,
               const Tensor& result) {
  using C = Compute<T>;
  constexpr int kN = kLanes<T>;
  if (rows.count == 0 || rows.width == 0) {
    stream.zero(result.data(), result.bytes());
    return;
  }
  const std::int64_t packs = divide_up(rows.width, kN);
  const int across = threads_across(packs, rows.count, kWarp);
  const std::int64_t stripes = divide_up(packs, across);
  // Bands are whole groups for every thread, and fill the GPU several times over.
  const std::int64_t unit = kBlock / across * kRowsPerGroup;
  const std::int64_t wanted = divide_up(8 * stream.limits().multiprocessors, stripes);
  const std::int64_t band_rows = divide_up(divide_up(rows.count, wanted), unit) * unit;
  const Rows bands{divide_up(rows.count, band_rows), rows.width};

  const auto partials = scratch<Wide<C>>(stream, bands.count * rows.width);
  const Grid grid{bands.count * stripes, kBlock, block_sum_bytes<Wide<C>>(kBlock, across)};
  if (is_aligned && rows.width % kN == 0) {
    stream.launch(grid,
                  SumBands<C, Whole<kN>, Terms>{terms, rows, across, stripes, band_rows, partials});
  } else {
    stream.launch(grid,
                  SumBands<C, Part<kN>, Terms>{terms, rows, across, stripes, band_rows, partials});
  }
  write_column_sums(stream, partials.address(), bands, result);
}

}  // namespace KERNELGATE_CUDA
