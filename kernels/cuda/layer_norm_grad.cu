// A team holds a row of x and dy, so one read of them gives dx and both column sums. A thread keeps
// the same columns from row to row. It sums them in registers for a group of rows, and the groups
// in its own part of shared memory. Rows too long to hold get their column sums from separate
// launches, before dx can replace dy.
#include "kernelgate/ops/layer_norm.h"
#include "kernels/cuda/columns.cuh"
#include "kernels/cuda/rows.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

/// 16 columns to a thread, or 8 of f64. With their sums they take 128 registers.
template <class T>
constexpr int kPacks = sizeof(T) == 2 ? 2 : 4;
template <class T>
constexpr int kColumns = kPacks<T> * kLanes<T>;
constexpr int kLargestTeam = 512;

/// The sums of dy·h and of dy, for one column.
template <class C>
using ColumnSums = Pair<Sum<C>>;
/// Shared memory starts with room for a team's sums along a row.
template <class C>
constexpr std::int64_t kRowSumBytes = block_sum_bytes<Pair<Sum<C>>>(kLargestTeam);
template <class T>
constexpr std::int64_t kBytesPerThread = kColumns<T> * sizeof(ColumnSums<Compute<T>>);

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
  Pointer<const C> mean;
  Pointer<const C> variance;
  C epsilon;

  __device__ Normalizer normalizer(std::int64_t row) const {
    return {mean.read(row), static_cast<C>(1 / square_root(Wide<C>(variance.read(row)) + epsilon))};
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

/// The column sums of one block's rows.
template <class T, class C = Compute<T>>
class BlockColumns {
 public:
  __device__ void clear() const {
    for (int slot = 0; slot < kColumns<T>; ++slot) {
      totals_of(threadIdx.x).write(slot * blockDim.x, {});
    }
  }

  __device__ void add(int pack, int lane, C dy, C h) {
    Pair<C>& sums = group_[pack * kLanes<T> + lane];
    sums = {std::fma(dy, h, sums.first), dy + sums.second};
  }

  __device__ void close_group() {
    const auto totals = totals_of(threadIdx.x);
#pragma unroll
    for (int slot = 0; slot < kColumns<T>; ++slot) {
      const ColumnSums<C> group{Sum<C>{group_[slot].first}, Sum<C>{group_[slot].second}};
      totals.write(slot * blockDim.x, totals.read(slot * blockDim.x) + group);
      group_[slot] = {};
    }
  }

  /// Adds up the block's teams. Every thread of the block must call it.
  __device__ void write(Teams teams, int width, Pointer<Wide<C>> dscale,
                        Pointer<Wide<C>> dbias) const {
    __syncthreads();
    for (int column = threadIdx.x; column < width; column += blockDim.x) {
      const int pack = column / kLanes<T>;
      const int slot = pack / teams.size * kLanes<T> + column % kLanes<T>;
      ColumnSums<C> sums{};
      for (int owner = pack % teams.size; owner < teams.threads(); owner += teams.size) {
        sums = sums + totals_of(owner).read(slot * blockDim.x);
      }
      dscale.write(column, Wide<C>(sums.first));
      dbias.write(column, Wide<C>(sums.second));
    }
  }

 private:
  /// A thread's columns lie a block apart, so that a warp's accesses are contiguous.
  __device__ static Pointer<ColumnSums<C>> totals_of(int thread) {
    return shared_memory<ColumnSums<C>>(kRowSumBytes<C>) + thread;
  }

  Pack<Pair<C>, kColumns<T>> group_{};
};

template <class T, class At, bool kHeld, class C = Compute<T>>
struct Differentiate {
  static constexpr LaunchBounds kBounds{kLargestTeam, 1};
  static constexpr int kN = kLanes<T>;

  Inputs<T> in;
  Teams teams;
  PerColumn<T> scale;
  /// Null if dx is left out.
  Pointer<T> dx;
  /// A row of dscale for each block, and then as many of dbias. Null if they are not summed here.
  Pointer<Wide<C>> partials;

  __device__ void differentiate(const Team& team, std::int64_t index, Wide<C> share,
                                BlockColumns<T>& columns) const {
    const std::int64_t width = in.rows.width;
    auto row = slice_of<At, kPacks<T>, kHeld>(
        team, width, [this, index](At at) { return in.load_pack(index, at); });
    const auto normalize = in.normalizer(index);
    // Few rows fit on a multiprocessor, too few to keep memory busy unless the next is asked for.
    const std::int64_t next = index + team.row_step();
    Pair<Sum<C>> sums{};
    row.for_each([&](At at, const auto& own, int pack) {
      if (kHeld && next < in.rows.count) {
        prefetch_memory((in.x + (next * width + at.index)).address());
        prefetch_memory((in.dy + (next * width + at.index)).address());
      }
      const auto gain = scale[at];
      const auto h = normalize(at, own.x);
      const auto q = by_lane<kN>([&](int lane) { return widen(own.dy[lane]) * gain[lane]; });
      sums = sums + Pair<Sum<C>>{Sum<C>{sum_of(q)}, Sum<C>{dot(q, h)}};
#pragma unroll
      for (int lane = 0; lane < kN; ++lane) {
        columns.add(pack, lane, widen(own.dy[lane]), h[lane]);
      }
    });
    if (!dx) return;
    sums = team.sum(sums);
    const auto q_mean = static_cast<C>(Wide<C>(sums.first) * share);
    const auto qh_mean = static_cast<C>(Wide<C>(sums.second) * share);
    row.for_each([&](At at, const auto& own, int /*pack*/) {
      const auto gain = scale[at];
      const auto h = normalize(at, own.x);
      store(dx + index * width, at, [&](int lane) {
        const C centred = std::fma(widen(own.dy[lane]), gain[lane], -q_mean);
        return std::fma(h[lane], -qh_mean, centred) * normalize.inverse_deviation;
      });
    });
  }

  __device__ void operator()() const {
    const Team team(teams);
    const Rows rows = in.rows;
    const Wide<C> share = Wide<C>(1) / static_cast<double>(rows.width);
    const bool sums_columns = kHeld && partials;
    BlockColumns<T> columns;
    if (sums_columns) columns.clear();
    int in_group = 0;
    for (std::int64_t index = team.first_row(); index < rows.count; index += team.row_step()) {
      differentiate(team, index, share, columns);
      const bool is_last = index + team.row_step() >= rows.count;
      if (sums_columns && (++in_group == kRowsPerGroup || is_last)) {
        columns.close_group();
        in_group = 0;
      }
    }
    if (!sums_columns) return;
    const Pointer<Wide<C>> dscale = partials + blockIdx.x * rows.width;
    columns.write(teams, rows.width, dscale, dscale + gridDim.x * rows.width);
  }
};

/// As many blocks as run at once, since each leaves a row of partial sums; and fewer where those
/// would outweigh the input.
Grid grid_for(Rows rows, Teams teams, std::int64_t shared_bytes, const GpuLimits& limits) {
  constexpr int kFewestRows = 4;
  const int by_registers = kLargestTeam / teams.threads();
  const std::int64_t by_memory = limits.shared_bytes / shared_bytes;
  const std::int64_t at_once = std::min<std::int64_t>(by_registers, by_memory);
  const std::int64_t tasks = divide_up(rows.count, kFewestRows * teams.per_block());
  return {std::min(tasks, at_once * limits.multiprocessors), teams.threads(), shared_bytes};
}

template <class T>
void gradient(Stream& stream, const Call& call) {
  using C = Compute<T>;
  constexpr int kN = kLanes<T>;
  const Rows rows = normalized_rows(call);
  const Inputs<T> in{rows,
                     input<T>(call, "x"),
                     input<T>(call, "dy"),
                     input<C>(call, "mean"),
                     input<C>(call, "variance"),
                     static_cast<C>(call.real("epsilon"))};
  const auto scale = PerColumn<T>::of(call, "scale", 1);
  const auto dx = output<T>(call, "dx");
  const bool has_dscale = call.has_output("dscale");
  const bool has_dbias = call.has_output("dbias");

  const std::int64_t room = (stream.limits().shared_bytes - kRowSumBytes<C>) / kBytesPerThread<T>;
  const auto largest = static_cast<int>(std::min<std::int64_t>(room / kWarp * kWarp, kLargestTeam));
  const Teams teams = Teams::for_width(rows.width, kColumns<T>, largest);
  const bool fused =
      teams.hold_rows && teams.threads() <= largest && rows.count > 0 && (has_dscale || has_dbias);
  if (!fused && has_dscale) {
    sum_terms<T>(stream, in, rows, aligned<kN>(in.x, in.dy), call.output("dscale"));
  }
  if (!fused && has_dbias) sum_columns(stream, call.input("dy"), rows, call.output("dbias"));
  if (rows.count == 0 || !(fused || dx)) return;

  const Grid grid =
      fused ? grid_for(rows, teams, kRowSumBytes<C> + teams.threads() * kBytesPerThread<T>,
                       stream.limits())
            : Grid{blocks_for(divide_up(rows.count, teams.per_block()), stream.limits()),
                   teams.threads(), kRowSumBytes<C>};
  const Rows bands{grid.blocks, rows.width};
  const auto partials =
      fused ? scratch<Wide<C>>(stream, 2 * bands.count * rows.width) : Pointer<Wide<C>>();
  const bool whole_packs =
      rows.width % kN == 0 && aligned<kN>(in.x, in.dy, dx) && scale.is_aligned();
  choose_variant<kN>(whole_packs, teams.hold_rows, [&]<class At, class Held>(At, Held) {
    stream.launch(grid, Differentiate<T, At, Held::value>{in, teams, scale, dx, partials});
  });
  if (fused && has_dscale) {
    write_column_sums(stream, partials.address(), bands, call.output("dscale"));
  }
  if (fused && has_dbias) {
    write_column_sums(stream, (partials + bands.count * rows.width).address(), bands,
                      call.output("dbias"));
  }
}

}  // namespace

void add_layer_norm_grad(Entries& entries) {
  add_floats(entries, layer_norm_grad_schema(),
             {gradient<float>, gradient<double>, gradient<Float16>, gradient<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
