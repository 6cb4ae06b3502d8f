// Rows go in batches that fit L1: all their sums, then their square roots in one vector loop, then
// y. Each of the two passes asks for half of the next batch, so that memory is never idle. Long
// rows take the same steps a stripe at a time. A row whose squares leave the range of C takes a
// slow path.
//
// The matrix comes from a `Source`. Its make(tile, ahead, room) gives the elements of a Tile, which
// are also in `stored` from then on. It gets room_for(elements) bytes to make them in, and `read`
// is the array that is worth asking for, `ahead` elements further on.
#if defined(KERNELGATE_CPU_LAYER_NORM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_LAYER_NORM_INL_H
#undef KERNELGATE_CPU_LAYER_NORM_INL_H
#else
#define KERNELGATE_CPU_LAYER_NORM_INL_H
#endif

#include "kernels/cpu/batches-inl.h"
#include "kernels/cpu/row_statistics-inl.h"
#include "kernels/cpu/stripes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

/// A run of elements: some whole rows, or a part of one.
struct Tile {
  Interval rows;
  Interval columns;
};

/// For each row, h = (x − centre)·factor + term, unless the slow path has written its y.
template <class C>
struct Batch {
  static constexpr std::int64_t kMostRows = Batches::kMostRows;

  C centre[kMostRows];
  C factor[kMostRows];
  C term[kMostRows];
  bool is_written[kMostRows];
};

template <class T, class C = Compute<T>>
class LayerNormForward {
 public:
  LayerNormForward(const Context& context, const Call& call)
      : rows_(normalized_rows(call)),
        y_(output_to<T>(context, call.output("y"), call.input("x").data())),
        mean_(call.output("mean").data<C>()),
        variance_(call.output("variance").data<C>()),
        scale_(call.inputs("scale"), 1),
        bias_(call.inputs("bias"), 0),
        epsilon_(call.real("epsilon")) {}

  /// Writes y, mean and variance.
  template <class Source>
  void run(Context& context, const Source& source) const {
    if (rows_.count == 0) return;
    if (is_striped(rows_)) {
      run_by_stripes(context, source);
    } else {
      run_by_rows(context, source);
    }
  }

 private:
  static constexpr std::int64_t kMostRows = Batch<C>::kMostRows;

  template <class Source>
  void run_by_rows(Context& context, const Source& source) const {
    const std::int64_t width = rows_.width;
    const Batches batches(rows_);
    const std::int64_t room = source.room_for(batches.size());
    const auto [scale_room, bias_room, rooms] =
        scratch<C, C, std::byte>(context, width, spaced<C>(width), room * batches.threads(context));
    const Pair<const C*> affine{scale_.read({0, width}, scale_room),
                                bias_.read({0, width}, bias_room)};

    batches.for_each(context, [&, first_room = rooms](Interval rows, int thread) HWY_ATTR {
      Batch<C> batch;
      const T* x = source.make({rows, {0, width}}, batches.size(), first_room + thread * room);
      Pair<RowTotals<C>> totals;
      for (std::int64_t row = 0; row < rows.size(); ++row) {
        WideVector<C> values{};
        WideVector<C> squares{};
        add_about_zero(x + row * width, width, batches.asker(source.read, rows, row, 0), values,
                       squares);
        totals.first.put(row, values);
        totals.second.put(row, squares);
      }
      settle(x, rows, {totals.first.finish(rows.size()), totals.second.finish(rows.size())}, batch);
      for (std::int64_t row = 0; row < rows.size(); ++row) {
        write(x + row * width, y_ + (rows.begin + row) * width, width, affine, batch, row,
              batches.asker(source.read, rows, row, 1));
      }
    });
  }

  template <class Source>
  void run_by_stripes(Context& context, const Source& source) const {
    const std::int64_t width = rows_.width;
    const std::int64_t room = source.room_for(kStripe);
    const std::int64_t batch_count = pieces_of(rows_.count, kMostRows);
    Pair<Wide<C>>* partial = nullptr;
    Batch<C>* batches = nullptr;
    std::byte* rooms = nullptr;
    std::tie(partial, batches, rooms) = scratch<Pair<Wide<C>>, Batch<C>, std::byte>(
        context, StripeSums<C>::length(rows_), batch_count, room * context.options().threads);
    const StripeSums<C> sums{partial, rows_};
    const std::int64_t stripes = pieces_of(width, kStripe);
    parallel_tasks(
        context, rows_.count * stripes, rows_.count * width,
        [&](Interval own, int thread) HWY_ATTR {
          for (std::int64_t task = own.begin; task < own.end; ++task) {
            const std::int64_t row = task / stripes;
            const Interval columns = piece(task % stripes, kStripe, width);
            const T* x = source.make({{row, row + 1}, columns}, kStripe, rooms + thread * room);
            const auto ask = [read = source.read, next = row * width + columns.end](auto at)
                                 HWY_ATTR { prefetch(at, read, next + at.index); };
            WideVector<C> values{};
            WideVector<C> squares{};
            add_about_zero(x, columns.size(), ask, values, squares);
            sums.at(row, columns) = {values.total(), squares.total()};
          }
        });
    for (std::int64_t number = 0; number < batch_count; ++number) {
      const Interval rows = piece(number, kMostRows, rows_.count);
      Wide<C> values[kMostRows];
      Wide<C> squares[kMostRows];
      for (std::int64_t row = 0; row < rows.size(); ++row) {
        const Pair<Wide<C>> own = sums.of_row(rows.begin + row);
        values[row] = own.first;
        squares[row] = own.second;
      }
      settle(source.stored + rows.begin * width, rows, {values, squares}, batches[number]);
    }
    parallel_stripes(context, rows_, [&](Interval columns, int /*thread*/) HWY_ATTR {
      alignas(kCacheLine) C scale_room[kStripe];
      alignas(kCacheLine) C bias_room[kStripe];
      const Pair<const C*> affine{scale_.read(columns, scale_room), bias_.read(columns, bias_room)};
      for (std::int64_t row = 0; row < rows_.count; ++row) {
        const std::int64_t first = row * width + columns.begin;
        const std::int64_t next = row + 1 < rows_.count ? first + width : columns.end;
        write(source.stored + first, y_ + first, columns.size(), affine, batches[row / kMostRows],
              row % kMostRows,
              [x = source.stored, next](auto at) HWY_ATTR { prefetch(at, x, next + at.index); });
      }
    });
  }

  HWY_INLINE void record(const Statistics<C>& found, Interval rows, std::int64_t row,
                         Batch<C>& batch) const {
    const Wide<C> inverse_deviation = 1 / std::sqrt(found.variance + epsilon_);
    batch.centre[row] = found.centre;
    batch.factor[row] = static_cast<C>(inverse_deviation);
    batch.term[row] = static_cast<C>(-found.shift * inverse_deviation);
    mean_[rows.begin + row] = static_cast<C>(found.centre + found.shift);
    variance_[rows.begin + row] = static_cast<C>(found.variance);
  }

  /// Fills a batch from its rows' sums of values and of squares. `x` is the first of its rows.
  HWY_NOINLINE void settle(const T* x, Interval rows, Pair<const Wide<C>*> totals,
                           Batch<C>& batch) const {
    const std::int64_t width = rows_.width;
    const Wide<C> share = Wide<C>{1} / static_cast<Wide<C>>(width);
    const std::int64_t count = rows.size();
    std::fill_n(batch.is_written, kMostRows, false);
    // The steps that most rows take, in one vector loop. It notes the other rows in bits.
    std::uint64_t unsettled = 0;
#pragma omp simd reduction(| : unsettled)
    for (std::int64_t row = 0; row < count; ++row) {
      const auto found = Statistics<C>::about(0, {totals.first[row], totals.second[row]}, share);
      record(found, rows, row, batch);
      // Both are tested for every row, so that the loop has no branch.
      const bool is_in_range = squares_in_range<C>(totals.second[row], width);
      const bool is_centred = found.is_centred();
      unsettled |= (std::uint64_t{!is_in_range} | std::uint64_t{!is_centred}) << row;
    }
    for (; unsettled != 0; unsettled &= unsettled - 1) {
      const int row = std::countr_zero(unsettled);
      const T* own = x + row * width;
      const std::optional<Statistics<C>> measured =
          measure(own, width, {totals.first[row], totals.second[row]});
      const Statistics<C> found = measured ? *measured : measure_wide(own, width);
      record(found, rows, row, batch);
      if (measured) continue;
      write_wide(own, y_.data + (rows.begin + row) * width, found);
      batch.is_written[row] = true;
    }
  }

  template <class Ask>
  static HWY_INLINE void write(const T* x, Output<T> y, std::int64_t count, Pair<const C*> affine,
                               const Batch<C>& batch, std::int64_t row, Ask ask) {
    if (batch.is_written[row]) return;
    const Vector<C> centre = splat(batch.centre[row]);
    const Vector<C> factor = splat(batch.factor[row]);
    const Vector<C> term = splat(batch.term[row]);
    generate(y, {0, count}, [&](auto at) HWY_ATTR {
      ask(at);
      const Vector<C> h = fused(load(x, at) - centre, factor, term);
      return fused(h, load(affine.first, at), load(affine.second, at));
    });
  }

  HWY_NOINLINE void write_wide(const T* x, T* y, const Statistics<C>& found) const {
    const Wide<C> inverse_deviation = 1 / std::sqrt(found.variance + epsilon_);
    for (std::int64_t column = 0; column < rows_.width; ++column) {
      const Wide<C> h = ((widen(x[column]) - found.centre) - found.shift) * inverse_deviation;
      y[column] = narrow<T>(h * scale_[column] + bias_[column]);
    }
  }

  Rows rows_;
  Output<T> y_;
  C* mean_;
  C* variance_;
  PerColumn<T> scale_;
  PerColumn<T> bias_;
  Wide<C> epsilon_;
};

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
