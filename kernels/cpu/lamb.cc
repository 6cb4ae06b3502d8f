// Two passes. The first stores the moments and sums both norms; the second forms u again from the
// stored moments, which moves fewer bytes than keeping it would. Both bias corrections are folded
// into the divisor, so that no corrected moment exists to overflow. If u or the step length leaves
// the range of C, the second pass runs in the wide type.
#include "kernelgate/ops/lamb.h"
#include "kernels/cpu/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

/// Everything that u depends on.
template <class C>
struct Direction {
  const C* weight;
  const C* moment1;
  const C* moment2;
  Wide<C> correction1;
  Wide<C> correction2;
  Wide<C> epsilon;
  C weight_decay;
  /// In vectors, u = m1' / (root_factor·√m2' + floor) + weight_decay·w.
  Wide<C> root_factor = correction1 / std::sqrt(correction2);
  Wide<C> floor = correction1 * epsilon;

  bool fits_compute_type() const { return fits<C>(root_factor) && fits<C>(floor); }

  /// u as a function of vectors of m1', m2' and w.
  auto formula() const {
    return [factor = static_cast<C>(root_factor), term = static_cast<C>(floor),
            decay = weight_decay](Vector<C> m1, Vector<C> m2, Vector<C> w) HWY_ATTR {
      return fused(w, splat(decay), m1 / fused(hn::Sqrt(m2), splat(factor), splat(term)));
    };
  }

  /// u as a function of a place in the arrays.
  auto stored() const {
    return [u = formula(), m1 = moment1, m2 = moment2, w = weight](auto at)
               HWY_ATTR { return without_padding(u(load(m1, at), load(m2, at), load(w, at)), at); };
  }

  Wide<C> wide(std::int64_t index) const {
    return moment1[index] / correction1 / (std::sqrt(moment2[index] / correction2) + epsilon) +
           widen(weight_decay) * weight[index];
  }
};

template <class T, class C = Compute<T>>
struct Moments {
  const T* grad;
  const C* moment1;
  const C* moment2;
  Output<C> moment1_out;
  Output<C> moment2_out;
  C beta1;
  C beta2;
};

/// The first pass: stores the new moments, and returns the sums of w² and u².
template <class T, class C>
Pair<Wide<C>> advance_moments(Moments<T> in, const Direction<C>& direction, Interval range) {
  const C* weight = direction.weight;
  const auto squares =
      sum_over<C>(range, [=, u_of = direction.formula()](auto at, auto& sums) HWY_ATTR {
        prefetch_ahead(at, in.grad, weight, in.moment1, in.moment2);
        const Vector<C> g = load(in.grad, at);
        const Vector<C> w = load(weight, at);
        const Vector<C> m1 = fused(g, splat(1 - in.beta1), load(in.moment1, at) * splat(in.beta1));
        const Vector<C> m2 =
            fused(g * splat(1 - in.beta2), g, load(in.moment2, at) * splat(in.beta2));
        store(in.moment1_out, at, m1);
        store(in.moment2_out, at, m2);
        const Vector<C> u = without_padding(u_of(m1, m2, w), at);
        sums.first = fused(w, w, sums.first);
        sums.second = fused(u, u, sums.second);
      });
  return {mend_squares<C>(squares.first, range, [=](auto at) HWY_ATTR { return load(weight, at); }),
          mend_squares<C>(squares.second, range, direction.stored())};
}

template <class T, class C = Compute<T>>
struct Weights {
  Output<T> param;
  /// Null without `multi_precision`.
  Output<C> master;
};

template <class T, class C>
void descend(Weights<T> out, const Direction<C>& direction, C step, Interval range) {
  const C* weight = direction.weight;
  const auto values = [=, u = direction.stored(), m1 = direction.moment1,
                       m2 = direction.moment2](auto at) HWY_ATTR {
    prefetch_ahead(at, weight, m1, m2);
    const Vector<C> moved = fused(u(at), splat(-step), load(weight, at));
    return std::array{moved, moved};
  };
  store_each(range, values, out.param, out.master);
}

template <class T, class C>
void descend_wide(Weights<T> out, const Direction<C>& direction, Wide<C> step, Interval range) {
  for (std::int64_t index = range.begin; index < range.end; ++index) {
    const Wide<C> moved = direction.weight[index] - step * direction.wide(index);
    out.param.data[index] = narrow<T>(moved);
    if (out.master.data != nullptr) out.master.data[index] = narrow<C>(moved);
  }
}

template <class C>
Wide<C> sum_squares_wide(Context& context, const Direction<C>& direction, std::int64_t count) {
  const auto chunk_sum = [&](Interval range) {
    WideSum<C> sum;
    for (std::int64_t index = range.begin; index < range.end; ++index) {
      const Wide<C> u = direction.wide(index);
      sum.add(u * u);
    }
    return Pair<Wide<C>>{sum.value(), 0};
  };
  return sum_chunks<C>(context, count, chunk_sum).first;
}

template <class T, class C = Compute<T>>
void pass_state_through(const Context& context, const Call& call) {
  copy<T>(context, call.input("param"), call.output("param_out"));
  copy<C>(context, call.input("moment1"), call.output("moment1_out"));
  copy<C>(context, call.input("moment2"), call.output("moment2_out"));
  copy<C>(context, call.input("beta1_pow"), call.output("beta1_pow_out"));
  copy<C>(context, call.input("beta2_pow"), call.output("beta2_pow_out"));
  if (call.flag("multi_precision")) {
    copy<C>(context, call.input("master_param"), call.output("master_param_out"));
  }
}

template <class T>
void step(Context& context, const Call& call) {
  using C = Compute<T>;
  if (flag_input(call, "skip_update")) {
    pass_state_through<T>(context, call);
    return;
  }
  const bool has_master = call.flag("multi_precision");
  const Tensor& weight = call.input(has_master ? "master_param" : "param");
  const std::int64_t count = weight.elements();
  const C* moment1 = call.input("moment1").data<C>();
  const C* moment2 = call.input("moment2").data<C>();
  const Moments<T> moments{call.input("grad").data<T>(),
                           moment1,
                           moment2,
                           output_to<C>(context, call.output("moment1_out"), moment1),
                           output_to<C>(context, call.output("moment2_out"), moment2),
                           static_cast<C>(call.real("beta1")),
                           static_cast<C>(call.real("beta2"))};
  const auto power1 = scalar_input<C>(call, "beta1_pow");
  const auto power2 = scalar_input<C>(call, "beta2_pow");
  const Direction<C> direction{weight.data<C>(),
                               moments.moment1_out.data,
                               moments.moment2_out.data,
                               1 - widen(power1),
                               1 - widen(power2),
                               call.real("epsilon"),
                               static_cast<C>(call.real("weight_decay"))};

  auto [w_squares, u_squares] = sum_chunks<C>(
      context, count, [&](Interval range) { return advance_moments(moments, direction, range); });
  const bool u_fits = direction.fits_compute_type() && std::isfinite(u_squares);
  if (!u_fits) u_squares = sum_squares_wide(context, direction, count);

  Wide<C> length = scalar_input<C>(call, "learning_rate");
  const bool adapts = direction.weight_decay > 0 || call.flag("always_adapt");
  if (adapts && w_squares > 0 && u_squares > 0)
    length *= std::sqrt(w_squares) / std::sqrt(u_squares);

  Weights<T> weights{output_to<T>(context, call.output("param_out"), weight.data()), {}};
  if (has_master) {
    weights.master = output_to<C>(context, call.output("master_param_out"), weight.data());
  }
  parallel_elements(context, count, [&](Interval range) {
    if (u_fits && fits<C>(length)) {
      descend(weights, direction, static_cast<C>(length), range);
    } else {
      descend_wide(weights, direction, length, range);
    }
  });
  *call.output("beta1_pow_out").data<C>() = power1 * moments.beta1;
  *call.output("beta2_pow_out").data<C>() = power2 * moments.beta2;
}

}  // namespace

void add_lamb(Backend& backend) {
  add_float_kernels(backend, lamb_schema(),
                    {step<float>, step<double>, step<Float16>, step<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
