// Operators that reduce each row, and may then write it. A row that a team holds takes one launch
// and one read. A longer one takes three: its chunks' sums, their merge, and the writing.
//
// An operator has the types `Element` and `Sums`, whose operator+ merges two parts of a row, and:
//
//   kPacks                            how many a thread holds
//   read(chunk, at, is_second_read)   a pack of each input
//   summarize(team, chunk, slice)     the chunk's Sums, which every thread of the team gets
//   conclude(row, sums, is_leader)    two values for write(). The leader stores the row's outputs.
//   write(chunk, slice, values)       if it has kWrites
#pragma once

#include "kernels/cuda/chunks.cuh"

namespace KERNELGATE_CUDA {

enum class RowPass : std::uint8_t { only, first, last };

template <class Op, class C = Compute<typename Op::Element>>
struct RowReduction {
  using Sums = typename Op::Sums;

  Op op;
  Chunks chunks;
  /// For long rows: those of each chunk, and what each row concludes.
  Pointer<Sums> partials;
  Pointer<Pair<C>> conclusions;

  template <class At>
  struct OverChunks {
    static constexpr LaunchBounds kBounds{Chunks::kLargestTeam, 1};

    RowReduction all;
    RowPass pass;

    __device__ void operator()() const {
      const Team team(all.chunks.teams);
      all.chunks.for_each(team, [&](const Chunk& chunk, std::int64_t number) {
        auto slice = slice_of<At, Op::kPacks, true>(team, chunk.count, [&](At at) {
          return all.op.read(chunk, at, pass == RowPass::last);
        });
        Pair<C> values;
        if (pass == RowPass::last) {
          values = all.conclusions.read(chunk.row);
        } else {
          const Sums sums = all.op.summarize(team, chunk, slice);
          if (pass == RowPass::first) {
            if (team.rank() == 0) all.partials.write(number, sums);
            return;
          }
          values = all.op.conclude(chunk.row, sums, team.rank() == 0);
        }
        if constexpr (Op::kWrites) all.op.write(chunk, slice, values);
      });
    }
  };

  /// A warp for each row.
  struct Merge {
    static constexpr LaunchBounds kBounds{.blocks = 1};

    RowReduction all;

    __device__ void operator()() const {
      const Team team({kWarp, true});
      const std::int64_t per_row = all.chunks.per_row;
      for (std::int64_t row = team.first_row(); row < all.chunks.rows.count();
           row += team.row_step()) {
        Sums sums;
        for (std::int64_t chunk = team.rank(); chunk < per_row; chunk += kWarp) {
          sums = sums + all.partials.read(row * per_row + chunk);
        }
        sums = team.sum(sums);
        if (team.rank() == 0) all.conclusions.write(row, all.op.conclude(row, sums, true));
      }
    }
  };
};

/// `is_aligned` says whether all of the operator's arrays can take Whole packs.
template <class Op>
void reduce_rows(Stream& stream, const Op& op, const Blocks& rows, bool is_aligned) {
  using Reduction = RowReduction<Op>;
  using Sums = typename Op::Sums;
  using Values = Pair<Compute<typename Op::Element>>;
  constexpr int kN = kLanes<typename Op::Element>;
  if (rows.count() == 0) return;
  Reduction all{op, Chunks::of(rows, Op::kPacks * kN)};
  const Grid grid = all.chunks.grid(stream, block_sum_bytes<Sums>(all.chunks.teams.threads()));
  const auto launch = [&](RowPass pass) {
    launch_with_packs<kN, Reduction::template OverChunks>(
        stream, grid, is_aligned && all.chunks.has_whole_packs(kN), all, pass);
  };
  if (all.chunks.per_row == 1) {
    launch(RowPass::only);
    return;
  }
  const std::int64_t count = all.chunks.count();
  all.partials =
      scratch<Sums>(stream, count + divide_up(rows.count() * sizeof(Values), sizeof(Sums)));
  all.conclusions = (all.partials + count).template as<Values>();
  launch(RowPass::first);
  stream.launch({blocks_for(divide_up(rows.count(), kBlock / kWarp), stream.limits())},
                typename Reduction::Merge{all});
  if (Op::kWrites) launch(RowPass::last);
}

/// The sum over the team of term(at, loaded), a value for each pack of the slice.
template <class C, class Slice, class Term>
__device__ Compensated<C> sum_over(const Team& team, Slice& slice, const Term& term) {
  Compensated<C> sum;
  slice.for_each([&](auto at, const auto& loaded, int /*pack*/) {
    sum = sum + Compensated<C>{term(at, loaded)};
  });
  return team.sum(sum);
}

}  // namespace KERNELGATE_CUDA
