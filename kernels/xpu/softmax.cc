#include "kernelgate/ops/softmax.h"

#include "kernels/xpu/exponentials.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct Softmax {
  using Element = T;
  using Sums = Exponentials<float>;
  static constexpr bool kWrites = true;

  Global<T> x;
  Global<T> y;
  bool is_log;

  void read(StagedSegment<T>& own, bool /*is_second_read*/) const {
    own.main.fill(x + own.first, own.count);
  }

  Sums summarize(const StagedSegment<T>& own) const {
    return gather_exponentials(own.main, own.count);
  }

  Pair<float> conclude(Core& /*core*/, std::int64_t /*row*/, const Sums& sums,
                       bool /*is_leader*/) const {
    return {sums.largest, sums.normalizer(is_log)};
  }

  void write(Core& /*core*/, StagedSegment<T>& own, Pair<float> values) const {
    for_each_vector(own.count, [&](At at) {
      const Vector logits = own.main.load(at);
      own.main.store(at, is_log ? (logits - values.first) - values.second
                                : exp_of_minus(values.first - logits) * values.second);
    });
    own.main.drain(y + own.first, own.count);
  }
};

template <class T>
void softmax_forward(Driver& driver, const Call& call) {
  reduce_rows(driver, Softmax<T>{input<T>(call, "x"), output<T>(call, "y"), call.flag("log")},
              Blocks::of(last_axis_rows(call)));
}

template <class T>
struct SoftmaxGrad {
  using Element = T;
  using Sums = Compensated<float>;
  static constexpr bool kWrites = true;

  Global<T> y;
  Global<T> dy;
  Global<T> dx;
  bool is_log;

  void read(StagedSegment<T>& own, bool /*is_second_read*/) const {
    own.main.fill(dy + own.first, own.count);
    own.other.fill(y + own.first, own.count);
  }

  Sums summarize(const StagedSegment<T>& own) const {
    return sum_over(own.count, [&](At at) {
      return is_log ? own.main.load(at) : own.main.load(at) * own.other.load(at);
    });
  }

  Pair<float> conclude(Core& /*core*/, std::int64_t /*row*/, const Sums& sums,
                       bool /*is_leader*/) const {
    return {rounded(sums), 0};
  }

  void write(Core& /*core*/, StagedSegment<T>& own, Pair<float> values) const {
    const auto gradient = is_log ? softmax_gradient<true, Vector> : softmax_gradient<false, Vector>;
    for_each_vector(own.count, [&](At at) {
      own.main.store(at, gradient(own.other.load(at), own.main.load(at), values.first));
    });
    own.main.drain(dx + own.first, own.count);
  }
};

template <class T>
void softmax_backward(Driver& driver, const Call& call) {
  reduce_rows(driver,
              SoftmaxGrad<T>{input<T>(call, "y"), input<T>(call, "dy"), output<T>(call, "dx"),
                             call.flag("log")},
              Blocks::of(last_axis_rows(call)));
}

}  // namespace

void add_softmax(Operators& operators) {
  operators.add_floats(softmax_schema(), {softmax_forward<float>, softmax_forward<Float16>,
                                          softmax_forward<BFloat16>});
  operators.add_floats(softmax_grad_schema(), {softmax_backward<float>, softmax_backward<Float16>,
                                               softmax_backward<BFloat16>});
}

}  // namespace kernelgate::xpu
