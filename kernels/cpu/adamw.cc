// One pass over the whole list. A weight whose step leaves the range of C is redone in a wide type.
#include "kernelgate/ops/adamw.h"

#include "kernels/cpu/math-inl.h"
#include "kernels/ops/adamw_step.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class C>
using Step = AdamwStep<C, std::conditional_t<std::is_same_v<C, double>, WideFloat<double>, double>>;

/// One tensor of each list.
template <class T, class C = Compute<T>>
struct Parameter {
  const T* grad;
  AdamwState<const C*> old;
  Output<T> param;
  /// Its weight is null without masters.
  AdamwState<Output<C>> next;
};

template <class C, class V>
HWY_NOINLINE V mended_weights(const Step<C>& step, V moment1, V moment2, V old, V moved) {
  std::array weights = lanes_of(moved);
  for (std::size_t lane = 0; lane < weights.size(); ++lane) {
    if (std::isfinite(weights[lane])) continue;
    weights[lane] =
        wide_weight(step, lanes_of(moment1)[lane], lanes_of(moment2)[lane], lanes_of(old)[lane]);
  }
  return hn::LoadU(Tag<C>(), weights.data());
}

template <class T, class C>
void step_range(const Step<C>& shared, Parameter<T> own, Interval range) {
  const auto values = [&shared, own, step = shared](auto at) HWY_ATTR {
    const Vector<C> weight = load(own.old.weight, at);
    auto [m, v, moved] = after_step(step, load(own.grad, at),
                                    {load(own.old.moment1, at), load(own.old.moment2, at), weight});
    if (HWY_UNLIKELY(!hn::AllTrue(Tag<C>(), hn::IsFinite(moved)))) {
      moved = mended_weights<C>(shared, m, v, weight, moved);
    }
    return std::array{moved, m, v, moved};
  };
  store_each(range, values, own.param, own.next.moment1, own.next.moment2, own.next.weight);
}

template <class T, class C = Compute<T>>
void step_list(Context& context, const Call& call) {
  const bool skips = flag_input(call, "skip_update");
  auto step = Step<C>::of(call);
  step.take_scalars(scalar_input<C>(call, "learning_rate"), scalar_input<C>(call, "beta1_pow"),
                    scalar_input<C>(call, "beta2_pow"),
                    call.has_input("grad_scale") ? scalar_input<C>(call, "grad_scale") : 1);

  const bool has_masters = call.has_input("master_params");
  const std::span<const Tensor> params = call.inputs("params");
  const bool large = are_large(context, params);
  parallel_list(context, params, [&](std::size_t member, Interval range) {
    const auto state = [&](const char* name) { return call.inputs(name)[member].data<const C>(); };
    // What has just been read is in the cache, and is not streamed.
    const auto next = [&]<class U>(const char* name, const void* read, U /*type*/) {
      U* data = call.outputs(name)[member].template data<U>();
      return Output<U>{data, large && data != read};
    };
    const AdamwState<const C*> old{state("moment1"), state("moment2"),
                                   state(has_masters ? "master_params" : "params")};
    const Parameter<T> own{
        call.inputs("grads")[member].data<T>(),
        old,
        next("params_out", old.weight, T()),
        {next("moment1_out", old.moment1, C()), next("moment2_out", old.moment2, C()),
         has_masters ? next("master_params_out", old.weight, C()) : Output<C>()}};
    if (!skips) {
      step_range(step, own, range);
      return;
    }
    copy(params[member].data<const T>(), own.param, range);
    copy(old.moment1, own.next.moment1, range);
    copy(old.moment2, own.next.moment2, range);
    if (has_masters) copy(old.weight, own.next.weight, range);
  });
  *call.output("beta1_pow_out").data<C>() = step.power1 * (skips ? 1 : step.beta1);
  *call.output("beta2_pow_out").data<C>() = step.power2 * (skips ? 1 : step.beta2);
}

}  // namespace

void add_adamw(Backend& backend) {
  add_float_kernels(backend, adamw_schema(),
                    {step_list<float>, step_list<double>, step_list<Float16>, step_list<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
