// One pass. Eight rows are added as a tree in C, and those sums in twice its precision. A column
// that comes out infinite or NaN is summed again in the wide type, in case only a partial sum
// overflowed.
#include "kernelgate/ops/column_sum.h"
#include "kernels/cpu/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
void add_band(const T* x, std::int64_t width, Interval rows, std::int64_t count,
              WideVector<C>* totals) {
  const Interval columns{0, count};
  clear(totals, pieces_of(count, kLanes<C>));
  static_assert(kRowsPerGroup == 8);
  // A group takes one row from each eighth of the band, so that memory is read in eight long runs.
  const std::int64_t groups = rows.size() / kRowsPerGroup;
  const std::int64_t stride = groups * width;
  for (std::int64_t row = rows.begin; row < rows.begin + groups; ++row) {
    const T* top = x + row * width;
    for_each_vector<C>(columns, [=](auto at) HWY_ATTR {
      const auto two = [=](std::int64_t first) HWY_ATTR {
        return load(top + first * stride, at) + load(top + (first + 1) * stride, at);
      };
      totals[vector_index<C>(at)].add((two(0) + two(2)) + (two(4) + two(6)));
    });
  }
  for (std::int64_t row = rows.begin + groups * kRowsPerGroup; row < rows.end; ++row) {
    const T* top = x + row * width;
    for_each_vector<C>(columns,
                       [=](auto at) HWY_ATTR { totals[vector_index<C>(at)].add(load(top, at)); });
  }
}

template <class T>
T sum_column_wide(const T* top, Rows rows) {
  WideSum<Compute<T>> sum;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    sum.add(widen(top[row * rows.width]));
  }
  return narrow<T>(sum.value());
}

/// Redoes each column that is not finite.
template <class T, class C = Compute<T>>
void mend(const T* x, Rows rows, Interval columns, T* y) {
  // Sums of binary16 values cannot overflow C.
  if constexpr (!std::is_same_v<T, Float16>) {
    for_each_vector<C>(columns, [=](auto at) HWY_ATTR {
      if (HWY_LIKELY(hn::AllTrue(Tag<C>(), hn::IsFinite(load(y, at))))) return;
      for (std::int64_t column = at.index; column < std::min(at.index + kLanes<C>, columns.end);
           ++column) {
        if (!std::isfinite(widen(y[column]))) y[column] = sum_column_wide(x + column, rows);
      }
    });
  }
}

template <class T>
void sum_columns(Context& context, const Call& call) {
  using C = Compute<T>;
  const Tensor& input = call.input("x");
  const T* x = input.data<T>();
  T* y = call.output("y").data<T>();
  const ColumnOutput<T> output(call.outputs("y"));
  const Rows rows{input.shape()[0], input.shape()[1]};
  if (rows.width == 0) return;
  if (is_striped(rows)) {
    constexpr std::int64_t kRoom = spaced<WideVector<C>>(kStripe / kLanes<C>);
    auto* rooms = std::get<0>(scratch<WideVector<C>>(context, kRoom * context.options().threads));
    parallel_stripes(context, rows, [&](Interval columns, int thread) {
      add_band(x + columns.begin, rows.width, {0, rows.count}, columns.size(),
               rooms + thread * kRoom);
      output.write(columns, rooms + thread * kRoom);
      mend(x, rows, columns, y);
    });
    return;
  }

  const Bands bands(rows);
  const std::int64_t stride = pieces_of(rows.width, kLanes<C>);
  auto* totals = std::get<0>(scratch<WideVector<C>>(context, bands.count() * stride));
  parallel_tasks(context, bands.count(), input.elements(), [&](Interval own) {
    for (std::int64_t band = own.begin; band < own.end; ++band) {
      add_band(x, rows.width, bands.rows(band), rows.width, totals + band * stride);
    }
  });
  output.write_all(context, rows.width, totals, bands.count(), stride);
  mend(x, rows, {0, rows.width}, y);
}

}  // namespace

void add_column_sum(Backend& backend) {
  add_float_kernels(
      backend, column_sum_schema(),
      {sum_columns<float>, sum_columns<double>, sum_columns<Float16>, sum_columns<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
