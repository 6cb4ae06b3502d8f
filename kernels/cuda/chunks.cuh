// Work on rows of any length. A team holds a chunk of a row in its registers, which is the whole
// row if that fits. Longer rows are shared between blocks, so that even one of them can fill a GPU.
#pragma once

#include "kernels/cuda/rows.cuh"

namespace KERNELGATE_CUDA {

struct Chunk {
  std::int64_t row;
  /// Of its first element: the column, and the index in the matrix.
  std::int64_t column;
  std::int64_t first;
  int count;
};

struct Chunks {
  static constexpr int kLargestTeam = 512;

  Blocks rows;
  Teams teams;
  int size;
  std::int64_t per_row;

  static Chunks of(const Blocks& rows, int per_thread) {
    Teams teams = Teams::for_width(rows.size, per_thread, kLargestTeam);
    if (!teams.hold_rows) teams.size = kBlock;
    const int size = teams.size * per_thread;
    return {rows, teams, size, divide_up(rows.size, size)};
  }

  constexpr std::int64_t count() const { return rows.count() * per_row; }

  Grid grid(const Stream& stream, std::int64_t shared_bytes = 0) const {
    return {blocks_for(divide_up(count(), teams.per_block()), stream.limits()), teams.threads(),
            shared_bytes};
  }

  /// Whether no row ends within a pack of so many elements.
  bool has_whole_packs(int lanes) const {
    return rows.size % lanes == 0 && rows.rows.width % lanes == 0;
  }

  /// Calls visit(chunk, its number) for each of the team's. One of a short last block may be empty.
  template <class Visit>
  __device__ void for_each(const Team& team, const Visit& visit) const {
    for (std::int64_t number = team.first_row(); number < count(); number += team.row_step()) {
      const std::int64_t row = per_row == 1 ? number : number / per_row;
      const std::int64_t column = (number - row * per_row) * size;
      const std::int64_t rest = rows.length(row) - column;
      visit(
          Chunk{row, column, rows.first(row) + column, rest < size ? static_cast<int>(rest) : size},
          number);
    }
  }
};

/// Launches Kernel<At>, made of `members`, with Whole packs if they may be.
template <int N, template <class> class Kernel, class... Members>
void launch_with_packs(Stream& stream, const Grid& grid, bool whole_packs,
                       const Members&... members) {
  if (whole_packs) {
    stream.launch(grid, Kernel<Whole<N>>{members...});
  } else {
    stream.launch(grid, Kernel<Part<N>>{members...});
  }
}

/// `at`, so many elements further on.
template <class At>
__device__ At moved(At at, std::int64_t offset) {
  at.index += offset;
  return at;
}

}  // namespace KERNELGATE_CUDA
