// Up to three passes over each row, the last two from the cache: its maximum; the exponentials,
// which are summed and kept in C; and one multiply for each element. The gradient takes two: a sum,
// then dx.
#include "kernelgate/ops/softmax.h"

#include "kernels/cpu/batches-inl.h"
#include "kernels/cpu/exponentials-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

/// `terms` has room for a batch.
template <bool kLog, class T, class C = Compute<T>>
void softmax_batch(const Batches& batches, Interval rows, std::int64_t width, const T* matrix,
                   Output<T> y, C* terms) {
  const T* x = matrix + rows.begin * width;
  C largest[Batches::kMostRows];
  RowTotals<C> totals;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    largest[row] = largest_of(x + row * width, width, Exponentials<C>().largest);
  }
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const auto keep = [ask = batches.asker(matrix, rows, row, 0), own = terms + row * width](
                          auto at, Vector<C> term) HWY_ATTR {
      ask(at);
      if (!kLog) store<C>({own}, at, term);
    };
    totals.put(row, sum_exponentials(x + row * width, width, largest[row], keep));
  }
  const Wide<C>* sums = totals.finish(rows.size());
  C normalizers[Batches::kMostRows];
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const Exponentials<C> found{largest[row], compensated<C>(sums[row])};
    normalizers[row] = found.normalizer(kLog);
  }
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    generate(y + (rows.begin + row) * width, {0, width},
             [ask = batches.asker(matrix, rows, row, 1), own = x + row * width,
              kept = terms + row * width, shift = splat(largest[row]),
              normalizer = splat(normalizers[row])](auto at) HWY_ATTR {
               ask(at);
               return kLog ? (load(own, at) - shift) - normalizer : load<C>(kept, at) * normalizer;
             });
  }
}

/// The same, without the first pass for the rows that need no shift.
template <class T>
void unshifted_batch(const Batches& batches, Interval rows, std::int64_t width, const T* matrix,
                     Output<T> y, float* terms) {
  RowTotals<float> totals;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const auto keep = [ask = batches.asker(matrix, rows, row, 0), own = terms + row * width](
                          auto at, Vector<float> term) HWY_ATTR {
      ask(at);
      store<float>({own}, at, term);
    };
    totals.put(row, sum_raised(matrix + (rows.begin + row) * width, width, keep));
  }
  const double* sums = totals.finish(rows.size());
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const std::int64_t number = rows.begin + row;
    float* kept = terms + row * width;
    if (!RaisedExp::serves(sums[row])) {
      softmax_batch<false>(batches, {number, number + 1}, width, matrix, y, kept);
      continue;
    }
    generate(y + number * width, {0, width},
             [ask = batches.asker(matrix, rows, row, 1), kept,
              normalizer = splat(static_cast<float>(1 / sums[row]))](auto at) HWY_ATTR {
               ask(at);
               return load<float>(kept, at) * normalizer;
             });
  }
}

template <class T, class C = Compute<T>>
void softmax_forward(Context& context, const Call& call) {
  const Rows all = last_axis_rows(call);
  const Batches batches(all);
  const T* x = call.input("x").data<T>();
  const Output<T> y = output_to<T>(context, call.output("y"), x);
  auto run = call.flag("log") ? softmax_batch<true, T> : softmax_batch<false, T>;
  if constexpr (std::is_same_v<C, float>) {
    if (!call.flag("log")) run = unshifted_batch<T>;
  }
  const std::int64_t room = spaced<C>(pieces_of(batches.size(), kCacheLine) * kCacheLine);
  C* rooms = std::get<0>(scratch<C>(context, room * batches.threads(context)));
  batches.for_each(context, [&](Interval rows, int thread) {
    run(batches, rows, all.width, x, y, rooms + thread * room);
  });
}

template <bool kLog, class T, class C = Compute<T>>
void softmax_gradient_batch(const Batches& batches, Interval rows, std::int64_t width,
                            Pair<const T*> matrices, Output<T> dx) {
  const auto asker = [&](std::int64_t row, std::int64_t pass) {
    return [first = batches.asker(matrices.first, rows, row, pass),
            second = batches.asker(matrices.second, rows, row, pass)](auto at) HWY_ATTR {
      first(at);
      second(at);
    };
  };
  RowTotals<C> totals;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const std::int64_t first = (rows.begin + row) * width;
    const auto add = [ask = asker(row, 0), y = matrices.first + first,
                      dy = matrices.second + first](auto at, Vector<C>& sum) HWY_ATTR {
      ask(at);
      sum = kLog ? sum + load(dy, at) : fused(load(y, at), load(dy, at), sum);
    };
    WideVector<C> total{};
    add_over<C>({0, width}, add, total);
    totals.put(row, total);
  }
  const Wide<C>* sums = totals.finish(rows.size());
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const std::int64_t first = (rows.begin + row) * width;
    generate(dx + first, {0, width},
             [ask = asker(row, 1), y = matrices.first + first, dy = matrices.second + first,
              sum = splat(static_cast<C>(sums[row]))](auto at) HWY_ATTR {
               ask(at);
               return softmax_gradient<kLog>(load(y, at), load(dy, at), sum);
             });
  }
}

template <class T>
void softmax_backward(Context& context, const Call& call) {
  const Rows all = last_axis_rows(call);
  const Batches batches(all);
  const Pair<const T*> matrices{call.input("y").data<T>(), call.input("dy").data<T>()};
  const Output<T> dx = output_to<T>(context, call.output("dx"), matrices.second);
  const auto run =
      call.flag("log") ? softmax_gradient_batch<true, T> : softmax_gradient_batch<false, T>;
  batches.for_each(
      context, [&](Interval rows, int /*thread*/) { run(batches, rows, all.width, matrices, dx); });
}

}  // namespace

void add_softmax(Backend& backend) {
  add_float_kernels(backend, softmax_schema(),
                    {softmax_forward<float>, softmax_forward<double>, softmax_forward<Float16>,
                     softmax_forward<BFloat16>});
  add_float_kernels(backend, softmax_grad_schema(),
                    {softmax_backward<float>, softmax_backward<double>, softmax_backward<Float16>,
                     softmax_backward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
