// A team holds a row of x and dy, so one read of them gives dx and both column sums. A thread keeps
// the same columns from row to row. It sums them in registers for a group of rows, and the groups
// in its own part of shared memory. Rows too long to hold get their column sums from separate
// launches, before dx can replace dy.
//
// The second pass belongs to a `Gradients`, which also says how many packs a thread holds. If it
// is_wanted(), its write(first, at, bracket, s) gets dx as bracket·s. Where its kSums is 3, that
// returns the terms of a third column sum. Where it is 1, the gradient is rms_norm's, which has no
// mean and no bias.
#pragma once

#include "kernels/cuda/columns.cuh"
#include "kernels/cuda/rows.cuh"
#include "kernels/ops/norm_gradient.h"

namespace KERNELGATE_CUDA::norm_gradient {

inline constexpr int kLargestTeam = 512;

/// Shared memory starts with room for a team's sums along a row.
template <class C>
constexpr std::int64_t kRowSumBytes = block_sum_bytes<Pair<Compensated<C>>>(kLargestTeam);

template <class T, class C = Compute<T>>
struct Inputs {
  template <std::size_t N>
  struct Loaded {
    Pack<T, N> x;
    Pack<T, N> dy;
  };

  /// h as a function of x, in one row.
  struct Normalizer {
    C mean;
    C inverse_deviation;

    template <class At>
    __device__ auto operator()(At at, const Pack<T, At::kSize>& pack) const {
      return by_lane<At::kSize>([&](int lane) {
        return at.has(lane) ? (widen(pack[lane]) - mean) * inverse_deviation : 0;
      });
    }
  };

  Rows rows;
  Pointer<const T> x;
  Pointer<const T> dy;
  /// For rms_norm, there is no mean, and the spread is the inverse root mean square.
  Pointer<const C> mean;
  Pointer<const C> spread;
  C epsilon;

  __device__ Normalizer normalizer(std::int64_t row) const {
    if (!mean) return {0, spread.read(row)};
    return {mean.read(row), inverse_root(two_sum(spread.read(row), epsilon))};
  }

  template <class At>
  __device__ Loaded<At::kSize> load_pack(std::int64_t row, At at) const {
    return {load(x + row * rows.width, at), load(dy + row * rows.width, at)};
  }

  /// The terms of dscale, for sum_terms.
  template <class At>
  __device__ auto operator()(std::int64_t row, At at) const {
    const auto in = load_pack(row, at);
    const auto h = normalizer(row)(at, in.x);
    return by_lane<At::kSize>([&](int lane) { return widen(in.dy[lane]) * h[lane]; });
  }
};

/// The Gradients of a plain norm.
template <class T, int kColumnSums, class C = Compute<T>>
struct InputGradient {
  /// 16 columns to a thread, or 8 of f64. With their sums they take 128 registers.
  static constexpr int kPacks = sizeof(T) == 2 ? 2 : 4;
  static constexpr int kSums = kColumnSums;

  /// Null if it is left out.
  Pointer<T> dx;

  constexpr bool is_wanted() const { return static_cast<bool>(dx); }
  bool is_aligned() const { return aligned<kLanes<T>>(dx); }

  template <class At>
  __device__ void write(std::int64_t first, At at, const Pack<C, At::kSize>& bracket, C s) const {
    store(dx + first, at, [&](int lane) { return bracket[lane] * s; });
  }
};

/// The column sums of one block's rows: of dy·h, of dy, and any of the Gradients'.
template <class T, class Gradients, class C = Compute<T>>
class BlockColumns {
  static constexpr int kSums = Gradients::kSums;
  using Totals = Pack<Compensated<C>, kSums>;

 public:
  static constexpr int kColumns = Gradients::kPacks * kLanes<T>;
  static constexpr std::int64_t kBytesPerThread = kColumns * sizeof(Totals);

  __device__ void clear() const {
    for (int slot = 0; slot < kColumns; ++slot) {
      totals_of(threadIdx.x).write(slot * blockDim.x, {});
    }
  }

  /// The current group's sums for one of the thread's columns.
  __device__ Pack<C, kSums>& group(int pack, int lane) { return group_[pack * kLanes<T> + lane]; }

  __device__ void close_group() {
    const auto totals = totals_of(threadIdx.x);
#pragma unroll
    for (int slot = 0; slot < kColumns; ++slot) {
      const Totals before = totals.read(slot * blockDim.x);
      totals.write(slot * blockDim.x, by_lane<kSums>([&](int sum) {
                     return renormalized(before[sum] + Compensated<C>{group_[slot][sum]});
                   }));
      group_[slot] = {};
    }
  }

  /// Adds up the block's teams into its row of each sum's partials. Every thread must call it.
  __device__ void write(Teams teams, int width, Pointer<Wide<C>> partials) const {
    __syncthreads();
    for (int column = threadIdx.x; column < width; column += blockDim.x) {
      const int pack = column / kLanes<T>;
      const int slot = pack / teams.size * kLanes<T> + column % kLanes<T>;
      Totals sums{};
      for (int owner = pack % teams.size; owner < teams.threads(); owner += teams.size) {
        const Totals own = totals_of(owner).read(slot * blockDim.x);
        sums = by_lane<kSums>([&](int sum) { return sums[sum] + own[sum]; });
      }
#pragma unroll
      for (int sum = 0; sum < kSums; ++sum) {
        partials.write((std::int64_t{sum} * gridDim.x + blockIdx.x) * width + column,
                       to_wide(sums[sum]));
      }
    }
  }

 private:
  /// A thread's columns lie a block apart, so that a warp's accesses are contiguous.
  __device__ static Pointer<Totals> totals_of(int thread) {
    return shared_memory<Totals>(kRowSumBytes<C>) + thread;
  }

  Pack<Pack<C, kSums>, kColumns> group_{};
};

template <class T, class At, bool kHeld, class Gradients, class C = Compute<T>>
struct Differentiate {
  static constexpr LaunchBounds kBounds{kLargestTeam, 1};
  static constexpr int kN = kLanes<T>;
  static constexpr bool kIsCentred = Gradients::kSums > 1;
  using Columns = BlockColumns<T, Gradients>;

  Inputs<T> in;
  Teams teams;
  PerColumn<T> scale;
  C scale_offset;
  Compensated<C> share;
  Gradients gradients;
  /// For rows that are held, a row for each block and sum. For others, a row of the third sum for
  /// each team. Null if nothing is summed here.
  Pointer<Wide<C>> partials;

  __device__ Pack<C, kN> gains(At at) const {
    const Pack<C, kN> own = scale[at];
    return kIsCentred ? own : by_lane<kN>([&](int lane) { return scale_offset + own[lane]; });
  }

  /// A team's own row of partials takes what its registers cannot. Its first row starts them.
  __device__ void add_third(const Team& team, bool is_first, At at,
                            const Pack<C, kN>& terms) const {
    const Pointer<Wide<C>> own = partials + (team.first_row() * in.rows.width + at.index);
#pragma unroll
    for (int lane = 0; lane < kN; ++lane) {
      if (at.has(lane)) own.write(lane, (is_first ? Wide<C>() : own.read(lane)) + terms[lane]);
    }
  }

  __device__ void differentiate(const Team& team, std::int64_t index, Columns& columns) const {
    const std::int64_t width = in.rows.width;
    auto row = slice_of<At, Gradients::kPacks, kHeld>(
        team, width, [this, index](At at) { return in.load_pack(index, at); });
    const auto normalize = in.normalizer(index);
    // Few rows fit on a multiprocessor, too few to keep memory busy unless the next is asked for.
    const std::int64_t next = index + team.row_step();
    Pair<Compensated<C>> sums{};
    row.for_each([&](At at, const auto& own, int pack) {
      if (kHeld && next < in.rows.count) {
        prefetch_memory((in.x + (next * width + at.index)).address());
        prefetch_memory((in.dy + (next * width + at.index)).address());
      }
      const auto gain = gains(at);
      const auto h = normalize(at, own.x);
      const auto q = by_lane<kN>([&](int lane) { return widen(own.dy[lane]) * gain[lane]; });
      sums = sums + Pair<Compensated<C>>{{kIsCentred ? sum_of(q) : 0}, {dot(q, h)}};
#pragma unroll
      for (int lane = 0; lane < kN; ++lane) {
        auto& group = columns.group(pack, lane);
        group[0] = std::fma(widen(own.dy[lane]), h[lane], group[0]);
        if constexpr (kIsCentred) group[1] += widen(own.dy[lane]);
      }
    });
    if (!gradients.is_wanted()) return;
    sums = team.sum(sums);
    const C q_mean = kIsCentred ? rounded(sums.first * share) : 0;
    const C qh_mean = rounded(sums.second * share);
    row.for_each([&](At at, const auto& own, [[maybe_unused]] int pack) {
      const auto gain = gains(at);
      const auto h = normalize(at, own.x);
      const auto bracket = by_lane<kN>([&](int lane) {
        return std::fma(h[lane], -qh_mean, std::fma(widen(own.dy[lane]), gain[lane], -q_mean));
      });
      if constexpr (Gradients::kSums < 3) {
        gradients.write(index * width, at, bracket, normalize.inverse_deviation);
      } else {
        const auto terms = gradients.write(index * width, at, bracket, normalize.inverse_deviation);
        if (!kHeld && partials) add_third(team, index == team.first_row(), at, terms);
#pragma unroll
        for (int lane = 0; lane < kN; ++lane) {
          columns.group(pack, lane)[2] += terms[lane];
        }
      }
    });
  }

  __device__ void operator()() const {
    const Team team(teams);
    const Rows rows = in.rows;
    const bool sums_columns = kHeld && partials;
    Columns columns;
    if (sums_columns) columns.clear();
    int in_group = 0;
    for (std::int64_t index = team.first_row(); index < rows.count; index += team.row_step()) {
      differentiate(team, index, columns);
      const bool is_last = index + team.row_step() >= rows.count;
      if (sums_columns && (++in_group == kRowsPerGroup || is_last)) {
        columns.close_group();
        in_group = 0;
      }
    }
    if (sums_columns) columns.write(teams, rows.width, partials);
  }
};

/// As many blocks as run at once, since each leaves a row of partial sums; and fewer where those
/// would outweigh the input.
inline Grid grid_for(Rows rows, Teams teams, std::int64_t shared_bytes, const GpuLimits& limits) {
  constexpr int kFewestRows = 4;
  const int by_registers = kLargestTeam / teams.threads();
  const std::int64_t by_memory = limits.shared_bytes / shared_bytes;
  const std::int64_t at_once = std::min<std::int64_t>(by_registers, by_memory);
  const std::int64_t tasks = divide_up(rows.count, kFewestRows * teams.per_block());
  return {std::min(tasks, at_once * limits.multiprocessors), teams.threads(), shared_bytes};
}

/// `x` is what was normalised, and `third` the output of the Gradients' column sum, if there is
/// one.
template <class T, class Gradients>
void differentiate(Stream& stream, const Call& call, const Tensor& x, const Gradients& gradients,
                   std::span<Tensor> third) {
  using C = Compute<T>;
  using Columns = BlockColumns<T, Gradients>;
  constexpr int kN = kLanes<T>;
  const NormGradient norm = NormGradient::of(call);
  const Rows rows = norm.rows;
  const Inputs<T> in{rows,
                     Pointer<const T>(x),
                     input<T>(call, "dy"),
                     norm.mean != nullptr ? Pointer<const C>(*norm.mean) : Pointer<const C>(),
                     Pointer<const C>(norm.spread),
                     static_cast<C>(norm.epsilon)};
  const auto scale = PerColumn<T>::of(call, norm.scale, 1);
  const std::array outputs{norm.dscale, norm.dbias, third};
  const bool has_sums = !std::ranges::all_of(outputs, &std::span<Tensor>::empty);

  const std::int64_t room =
      (stream.limits().shared_bytes - kRowSumBytes<C>) / Columns::kBytesPerThread;
  const auto largest = static_cast<int>(std::min<std::int64_t>(room / kWarp * kWarp, kLargestTeam));
  Teams teams = Teams::for_width(rows.width, Columns::kColumns, largest);
  teams.hold_rows = teams.hold_rows && teams.threads() <= largest;
  const bool fused = teams.hold_rows && rows.count > 0 && has_sums;
  if (!fused && !outputs[0].empty())
    sum_terms<T>(stream, in, rows, aligned<kN>(in.x, in.dy), outputs[0].front());
  if (!fused && !outputs[1].empty())
    sum_columns(stream, call.input("dy"), rows, outputs[1].front());
  if (rows.count == 0 && !third.empty()) stream.zero(third.front().data(), third.front().bytes());
  if (rows.count == 0 || !(fused || gradients.is_wanted())) return;

  Grid grid{blocks_for(divide_up(rows.count, teams.per_block()), stream.limits()), teams.threads(),
            kRowSumBytes<C>};
  Rows bands{0, rows.width};
  if (fused) {
    grid = grid_for(rows, teams, kRowSumBytes<C> + teams.threads() * Columns::kBytesPerThread,
                    stream.limits());
    bands.count = grid.blocks;
  } else if (!third.empty()) {
    grid.blocks = grid_for(rows, teams, grid.shared_bytes, stream.limits()).blocks;
    bands.count = std::min(rows.count, grid.blocks * teams.per_block());
  }
  const std::int64_t each = bands.count * rows.width;
  const auto partials = each > 0 ? scratch<Wide<C>>(stream, (fused ? Gradients::kSums : 1) * each)
                                 : Pointer<Wide<C>>();
  const bool whole_packs = rows.width % kN == 0 && aligned<kN>(in.x, in.dy) &&
                           gradients.is_aligned() && scale.is_aligned();
  choose_variant<kN>(whole_packs, teams.hold_rows, [&]<class At, class Held>(At, Held) {
    stream.launch(grid, Differentiate<T, At, Held::value, Gradients>{
                            in, teams, scale, static_cast<C>(norm.scale_offset),
                            share_of<C>(rows.width), gradients, partials});
  });
  for (int sum = fused ? 0 : 2; sum < Gradients::kSums; ++sum) {
    if (outputs[sum].empty()) continue;
    write_column_sums(stream, (partials + (fused ? sum * each : 0)).address(), bands,
                      outputs[sum].front());
  }
}

}  // namespace KERNELGATE_CUDA::norm_gradient
