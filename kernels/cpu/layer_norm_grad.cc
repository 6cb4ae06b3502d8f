// Two passes over each row, the second from the cache: the row means of q and q·h together with the
// column sums, then dx. Column sums are kept in C for a group of rows, and then widened.
#include "kernelgate/ops/layer_norm.h"
#include "kernels/cpu/operators.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/layer_norm_grad.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
struct Row {
  const T* x;
  const T* dy;
  /// Null if dx is left out.
  Output<T> dx;
  const C* scale;
  std::int64_t width;
  C mean;
  C inverse_deviation;

  template <class At>
  HWY_INLINE Vector<C> h(At at) const {
    return (load(x, at) - splat(mean)) * splat(inverse_deviation);
  }
};

/// One thread's column sums of dy·h and dy over the rows of the current group.
template <class C>
struct Group {
  Pair<Vector<C>>* sums;

  template <class At>
  HWY_INLINE void add(At at, Vector<C> dy, Vector<C> h) const {
    Pair<Vector<C>>& own = sums[vector_index<C>(at)];
    own = {fused(dy, h, own.first), dy + own.second};
  }

  /// Adds the sums to a band's totals, and starts the next group.
  void close(Pair<WideVector<C>*> totals, std::int64_t vectors) const {
    for (std::int64_t index = 0; index < vectors; ++index) {
      totals.first[index].add(sums[index].first);
      totals.second[index].add(sums[index].second);
      sums[index] = Pair<Vector<C>>{};
    }
  }
};

/// Stands in for a Group when no column sum is wanted.
struct NoGroup {
  template <class At, class V>
  HWY_INLINE void add(At /*at*/, V /*dy*/, V /*h*/) const {}
};

template <class T, class Columns, class C = Compute<T>>
void differentiate(Row<T> row, Columns columns) {
  const auto totals = sum_over<C>({0, row.width}, [=](auto at, auto& sums) HWY_ATTR {
    prefetch(row.x, at, row.width);
    const Vector<C> dy = load(row.dy, at);
    const Vector<C> h = without_padding(row.h(at), at);
    const Vector<C> q = dy * load(row.scale, at);
    sums.first += q;
    sums.second = fused(q, h, sums.second);
    columns.add(at, dy, h);
  });
  if (row.dx.data == nullptr) return;
  const Wide<C> share = Wide<C>{1} / static_cast<Wide<C>>(row.width);
  const C q_mean = narrow<C>(totals.first * share);
  const C qh_mean = narrow<C>(totals.second * share);
  for_each_vector<C>({0, row.width}, row.dx, [=](auto at) HWY_ATTR {
    prefetch(row.dy, at, row.width);
    const Vector<C> centred = fused(load(row.dy, at), load(row.scale, at), splat(-q_mean));
    store(row.dx, at, fused(row.h(at), splat(-qh_mean), centred) * splat(row.inverse_deviation));
  });
}

template <class T, class C = Compute<T>>
struct Matrix {
  Row<T> first;
  const C* mean;
  const C* variance;
  Wide<C> epsilon;

  Row<T> row(std::int64_t index) const {
    Row<T> result = first;
    result.x += index * first.width;
    result.dy += index * first.width;
    if (first.dx.data != nullptr) result.dx.data += index * first.width;
    result.mean = mean[index];
    result.inverse_deviation = narrow<C>(1 / std::sqrt(variance[index] + epsilon));
    return result;
  }
};

template <class T, class C>
void differentiate_band(const Matrix<T>& matrix, Interval rows, Group<C> group,
                        Pair<WideVector<C>*> totals) {
  for (std::int64_t index = rows.begin; index < rows.end; ++index) {
    differentiate(matrix.row(index), group);
    if ((index + 1) % kRowsPerGroup == 0 || index + 1 == rows.end) {
      group.close(totals, pieces_of(matrix.first.width, kLanes<C>));
    }
  }
}

template <class T, class C>
void write_sums(const Context& context, const ColumnTotals<C>& totals, std::span<Tensor> output) {
  if (output.empty()) return;
  if (output.front().dtype() == dtype_of<C>()) {
    totals.write(context, output.front().data<C>());
  } else {
    totals.write(context, output.front().data<T>());
  }
}

template <class T>
void gradient(Context& context, const Call& call) {
  using C = Compute<T>;
  const Rows rows = normalized_rows(call);
  const std::int64_t width = rows.width;
  const Bands bands(rows);
  const bool sums_columns = call.has_output("dscale") || call.has_output("dbias");
  const std::int64_t length = sums_columns ? ColumnTotals<C>::length(bands.count(), width) : 0;
  const auto [scale_buffer, groups, wide] =
      scratch<C, Pair<Vector<C>>, WideVector<C>>(context, width, length, 2 * length);

  const T* dy = call.input("dy").data<T>();
  const Matrix<T> matrix{
      {call.input("x").data<T>(), dy,
       call.has_output("dx") ? output_to<T>(context, call.output("dx"), dy) : Output<T>{},
       columns_in_compute_type<T>(call.inputs("scale"), width, 1, scale_buffer), width},
      call.input("mean").data<C>(),
      call.input("variance").data<C>(),
      call.real("epsilon")};

  if (!sums_columns) {
    parallel_tasks(context, rows.count, rows.count * width, [&](Interval own) {
      for (std::int64_t index = own.begin; index < own.end; ++index) {
        differentiate(matrix.row(index), NoGroup());
      }
    });
    return;
  }

  const ColumnTotals<C> dscale{wide, bands.count(), width};
  const ColumnTotals<C> dbias{wide + length, bands.count(), width};
  const std::int64_t vectors = pieces_of(width, kLanes<C>);
  parallel_tasks(context, bands.count(), rows.count * width, [&, memory = groups](Interval own) {
    // A thread uses its first band's place for all its groups, which keeps them in its cache.
    const Group<C> group{memory + own.begin * vectors};
    std::memset(static_cast<void*>(group.sums), 0, vectors * sizeof(*group.sums));
    for (std::int64_t band = own.begin; band < own.end; ++band) {
      dscale.clear(band, {0, width});
      dbias.clear(band, {0, width});
      differentiate_band(matrix, bands.rows(band), group, {dscale.band(band), dbias.band(band)});
    }
  });
  write_sums<T>(context, dscale, call.outputs("dscale"));
  write_sums<T>(context, dbias, call.outputs("dbias"));
}

void add_kernels(Backend& backend) {
  add_float_kernels(backend, layer_norm_grad_schema(),
                    {gradient<float>, gradient<double>, gradient<Float16>, gradient<BFloat16>});
}

}  // namespace
}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void kernelgate::cpu::add_layer_norm_grad(Backend& backend, Target target) {
  KERNELGATE_ON_TARGET(target, add_kernels)(backend);
}
#endif
