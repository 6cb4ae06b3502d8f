// One pass. Eight rows are added as a tree in C, and those sums in twice its precision. A column
// that comes out infinite or NaN is summed again in the wide type, in case only a partial sum
// overflowed.
#include "kernelgate/ops/column_sum.h"
#include "kernels/cpu/operators.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/column_sum.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

/// Columns per task: wide enough to read whole pages, narrow enough for the totals to stay cached.
constexpr std::int64_t kStripe = 2048;

template <class T, class C = Compute<T>>
void add_band(const T* x, std::int64_t width, Interval rows, Interval columns,
              WideVector<C>* totals) {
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

template <class T>
void sum_columns(Context& context, const Call& call) {
  using C = Compute<T>;
  const Tensor& input = call.input("x");
  const T* x = input.data<T>();
  T* y = call.output("y").data<T>();
  const Rows rows{input.shape()[0], input.shape()[1]};
  if (rows.width == 0) return;
  const Bands bands(rows);
  const std::int64_t stripes = pieces_of(rows.width, kStripe);
  const std::int64_t length = ColumnTotals<C>::length(bands.count(), rows.width);
  const ColumnTotals<C> totals{std::get<0>(scratch<WideVector<C>>(context, length)), bands.count(),
                               rows.width};

  parallel_tasks(context, bands.count() * stripes, input.elements(), [&](Interval own) {
    for (std::int64_t task = own.begin; task < own.end; ++task) {
      const std::int64_t band = task / stripes;
      const Interval columns = piece(task % stripes, kStripe, rows.width);
      totals.clear(band, columns);
      add_band(x, rows.width, bands.rows(band), columns, totals.band(band));
    }
  });
  totals.write(context, y);

  // Sums of binary16 values cannot overflow C.
  if constexpr (!std::is_same_v<T, Float16>) {
    for (std::int64_t column = 0; column < rows.width; ++column) {
      if (!std::isfinite(widen(y[column]))) y[column] = sum_column_wide(x + column, rows);
    }
  }
}

void add_kernels(Backend& backend) {
  add_float_kernels(
      backend, column_sum_schema(),
      {sum_columns<float>, sum_columns<double>, sum_columns<Float16>, sum_columns<BFloat16>});
}

}  // namespace
}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void kernelgate::cpu::add_column_sum(Backend& backend, Target target) {
  KERNELGATE_ON_TARGET(target, add_kernels)(backend);
}
#endif
