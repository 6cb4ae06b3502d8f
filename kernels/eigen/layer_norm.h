#pragma once

#include "kernels/eigen/arrays.h"
#include "kernels/ops/rows.h"

namespace kernelgate::eigen {

/// Writes y, mean and variance of the rows that make_row(range, row) gives.
template <class T, class MakeRow>
void normalize(const Context& context, const Call& call, const MakeRow& make_row) {
  using C = Compute<T>;
  const Rows rows = normalized_rows(call);
  const Array<C> scale = columns<T>(call.inputs("scale"), rows.width, C{1});
  const Array<C> bias = columns<T>(call.inputs("bias"), rows.width, C{0});
  const auto epsilon = static_cast<C>(call.real("epsilon"));
  const auto width = static_cast<C>(rows.width);
  const Tensor& y = call.output("y");
  C* mean = call.output("mean").data<C>();
  C* variance = call.output("variance").data<C>();
  cpu::parallel_tasks(context, rows.count, y.elements(), [&](Interval own) {
    Array<C> x;
    for (std::int64_t row = own.begin; row < own.end; ++row) {
      const Interval range{row * rows.width, (row + 1) * rows.width};
      make_row(range, x);
      mean[row] = blocked_sum(x) / width;
      variance[row] = blocked_sum((x - mean[row]).square()) / width;
      const C s = 1 / std::sqrt(variance[row] + epsilon);
      store<T>(y, range, (x - mean[row]) * s * scale + bias);
    }
  });
}

template <class T, class C>
void store_columns(std::span<Tensor> output, const Array<C>& sums) {
  if (output.empty()) return;
  if (output.front().dtype() == dtype_of<C>()) {
    store<C>(output.front(), {0, sums.size()}, sums);
  } else {
    store<T>(output.front(), {0, sums.size()}, sums);
  }
}

/// Writes dscale and dbias, and calls take(range, gradient, sums) for each row of `x`. It may add
/// to `sums`, which are `more_sums` rows of columns, and their totals are returned.
template <class T, class Take, class C = Compute<T>>
Array<C> differentiate(const Context& context, const Call& call, const Tensor& x, int more_sums,
                       const Take& take) {
  const Rows rows = normalized_rows(call);
  const std::int64_t width = rows.width;
  const Array<C> scale = columns<T>(call.inputs("scale"), width, C{1});
  const auto epsilon = static_cast<C>(call.real("epsilon"));
  const C* mean = call.input("mean").data<C>();
  const C* variance = call.input("variance").data<C>();

  // The sums of dscale, then those of dbias, then the caller's.
  const Array<C> sums =
      sum_rows<C>(context, rows.count, (2 + more_sums) * width, [&](std::int64_t row, auto band) {
        thread_local Array<C> h;
        thread_local Array<C> dy;
        const Interval range{row * width, (row + 1) * width};
        const C s = 1 / std::sqrt(variance[row] + epsilon);
        h = (load<T>(x, range) - mean[row]) * s;
        dy = load<T>(call.input("dy"), range);
        band.head(width) += dy * h;
        band.segment(width, width) += dy;
        const C q_mean = blocked_sum(dy * scale) / static_cast<C>(width);
        const C qh_mean = blocked_sum(dy * scale * h) / static_cast<C>(width);
        take(range, s * (dy * scale - q_mean - h * qh_mean), band.tail(more_sums * width));
      });
  store_columns<T, C>(call.outputs("dscale"), sums.head(width));
  store_columns<T, C>(call.outputs("dbias"), sums.segment(width, width));
  return sums.tail(more_sums * width);
}

}  // namespace kernelgate::eigen
