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
    const Wide<C> share = Wide<C>{1} / static_cast<Wide<C>>(width);
#pragma omp simd
    for (std::int64_t row = 0; row < count; ++row) {
      factors[row] = static_cast<C>(1 / std::sqrt(squares[row] * share + epsilon));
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
