#include "kernelgate/ops/rms_norm.h"

#include "kernels/xpu/layer_norm_grad.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/reduce_rows.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct RmsNorm {
  using Element = T;
  using Sums = Wide;
  static constexpr bool kWrites = true;

  Global<T> x;
  /// Both are null without a residual.
  Global<T> residual;
  Global<T> sum;
  PerColumn<T> weight;
  Global<T> y;
  Global<float> inverse_rms;
  float epsilon;
  Wide width;

  void read(StagedSegment<T>& own, bool is_second_read) const {
    own.main.fill((residual && is_second_read ? sum : x) + own.first, own.count);
    if (!residual || is_second_read) return;
    own.other.fill(residual + own.first, own.count);
    for_each_vector(own.count,
                    [&](At at) { own.main.store(at, own.main.load(at) + own.other.load(at)); });
    own.main.drain(sum + own.first, own.count);
  }

  Sums summarize(const StagedSegment<T>& own) const { return sum_of_squares(own.main, own.count); }

  Pair<float> conclude(Core& core, std::int64_t row, const Sums& squares, bool is_leader) const {
    const auto factor = static_cast<float>(1 / square_root(squares / width + epsilon));
    if (is_leader) put(core, inverse_rms + row, factor);
    return {factor, 0};
  }

  void write(Core& /*core*/, StagedSegment<T>& own, Pair<float> values) const {
    for_each_vector(own.count, [&](At at) {
      own.main.store(at, own.main.load(at) * values.first * own.gains.load(at));
    });
    own.main.drain(y + own.first, own.count);
  }
};

template <class T>
void rms_forward(Driver& driver, const Call& call) {
  const Rows rows = last_axis_rows(call);
  reduce_rows(driver,
              RmsNorm<T>{input<T>(call, "x"), input<T>(call, "residual"), output<T>(call, "sum"),
                         PerColumn<T>::of(call, "weight", 1, call.real("weight_offset")),
                         output<T>(call, "y"), output<float>(call, "inverse_rms"),
                         static_cast<float>(call.real("epsilon")), wide_count(rows.width)},
              Blocks::of(rows));
}

template <class T>
void rms_backward(Driver& driver, const Call& call) {
  norm_gradient::differentiate<T>(driver, call, call.input("x"),
                                  norm_gradient::InputGradient<T, 1>{output<T>(call, "dx")}, {});
}

}  // namespace

void add_rms_norm(Operators& operators) {
  operators.add_floats(rms_norm_schema(),
                       {rms_forward<float>, rms_forward<Float16>, rms_forward<BFloat16>});
  operators.add_floats(rms_norm_grad_schema(),
                       {rms_backward<float>, rms_backward<Float16>, rms_backward<BFloat16>});
}

}  // namespace kernelgate::xpu
