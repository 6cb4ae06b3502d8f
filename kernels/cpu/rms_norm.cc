// Two passes over each row, the second from the cache: the sum of squares, then two multiplies for
// each element. A sum that leaves the range of C is redone with scaled inputs. With a residual, a
// pass before those stores the sum.
#include "kernelgate/ops/rms_norm.h"

#include "kernels/cpu/batches-inl.h"
#include "kernels/cpu/stripes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
struct RmsForward {
  Batches batches;
  std::int64_t width;
  const T* x;
  /// Both are null without a residual.
  const T* residual;
  T* sum;
  const C* gains;
  Output<T> y;
  C* inverse_rms;
  Wide<C> epsilon;

  HWY_NOINLINE void add_residual(Interval rows) const {
    generate(Output<T>{sum}, {rows.begin * width, rows.end * width},
             [a = x, b = residual](auto at) HWY_ATTR {
               prefetch_ahead(at, b);
               return load(a, at) + load(b, at);
             });
  }

  HWY_NOINLINE static Wide<C> mended(Wide<C> squares, const T* row, std::int64_t count) {
    return mend_squares<C>(squares, {0, count}, [=](auto at) HWY_ATTR { return load(row, at); });
  }

  HWY_INLINE C factor_for(Wide<C> squares) const {
    return static_cast<C>(
        1 / std::sqrt(squares * (Wide<C>{1} / static_cast<Wide<C>>(width)) + epsilon));
  }

  /// Writes each row in the loop that sums the next. Where nothing is prefetched, the cache then
  /// serves the loads and the stores at once.
  void overlapped(Interval rows) const {
    const auto squares_of = [this](std::int64_t row, auto beside) HWY_ATTR {
      const T* v = x + row * width;
      const Wide<C> squares = total_over<C>({0, width}, [=](auto at, Vector<C>& own) HWY_ATTR {
        const Vector<C> value = load(v, at);
        own = fused(value, value, own);
        beside(at);
      });
      return squares_in_range<C>(squares, width) ? squares : mended(squares, v, width);
    };
    Wide<C> squares = squares_of(rows.begin, [](auto /*at*/) {});
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      inverse_rms[row] = factor_for(squares);
      const auto write = [v = x + row * width, to = Output<T>{y.data + row * width},
                          factor = splat(inverse_rms[row]), gain = gains](auto at)
                             HWY_ATTR { store(to, at, load(v, at) * factor * load(gain, at)); };
      if (row + 1 == rows.end) return for_each_vector<C>({0, width}, write);
      squares = squares_of(row + 1, write);
    }
  }

  void operator()(Interval rows, int /*thread*/) const {
    if (residual != nullptr) add_residual(rows);
    const std::int64_t count = rows.size();
    const T* first = (residual != nullptr ? sum : x) + rows.begin * width;

    RowTotals<C> totals;
    for (std::int64_t row = 0; row < count; ++row) {
      const auto add = [v = first + row * width, ask = batches.asker(x, rows, row, 0)](
                           auto at, Vector<C>& own) HWY_ATTR {
        ask(at);
        const Vector<C> value = load(v, at);
        own = fused(value, value, own);
      };
      WideVector<C> total{};
      add_over<C>({0, width}, add, total);
      totals.put(row, total);
    }
    Wide<C>* squares = totals.finish(count);
    for (std::int64_t row = 0; row < count; ++row) {
      if (HWY_LIKELY(squares_in_range<C>(squares[row], width))) continue;
      squares[row] = mended(squares[row], first + row * width, width);
    }

    C* factors = inverse_rms + rows.begin;
#pragma omp simd
    for (std::int64_t row = 0; row < count; ++row) {
      factors[row] = factor_for(squares[row]);
    }

    for (std::int64_t row = 0; row < count; ++row) {
      generate(y + (rows.begin + row) * width, {0, width},
               [v = first + row * width, ask = batches.asker(x, rows, row, 1),
                factor = splat(factors[row]), gain = gains](auto at) HWY_ATTR {
                 ask(at);
                 return load(v, at) * factor * load(gain, at);
               });
    }
  }
};

template <class T, class C = Compute<T>>
void rms_forward(Context& context, const Call& call) {
  const Rows rows = last_axis_rows(call);
  const T* x = call.input("x").data<T>();
  const bool has_residual = call.has_input("residual");
  const PerColumn<T> weight(call.inputs("weight"), 1, static_cast<C>(call.real("weight_offset")));
  const RmsForward<T> forward{
      Batches(rows),
      rows.width,
      x,
      has_residual ? call.input("residual").data<T>() : nullptr,
      has_residual ? call.output("sum").data<T>() : nullptr,
      weight.read({0, rows.width}, std::get<0>(scratch<C>(context, rows.width))),
      output_to<T>(context, call.output("y"), x),
      call.output("inverse_rms").data<C>(),
      call.real("epsilon")};
  if constexpr (std::is_same_v<T, float>) {
    // A shorter row would wait too long for its own square root.
    constexpr std::int64_t kNarrowest = 512;
    if (!has_residual && rows.width >= kNarrowest && forward.batches.template are_cached<T>()) {
      return parallel_tasks(context, rows.count, rows.count * rows.width,
                            [&](Interval own) { forward.overlapped(own); });
    }
  }
  forward.batches.for_each(context, forward);
}

}  // namespace

void add_rms_norm(Backend& backend) {
  add_float_kernels(
      backend, rms_norm_schema(),
      {rms_forward<float>, rms_forward<double>, rms_forward<Float16>, rms_forward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
