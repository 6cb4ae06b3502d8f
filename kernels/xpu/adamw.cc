// One core works out what the elements share, and advances the powers. Then one launch takes the
// whole list. A lane whose step leaves the range of f32 is redone by the scalar unit, in the wide
// type.
#include "kernelgate/ops/adamw.h"

#include "kernels/ops/adamw_step.h"
#include "kernels/xpu/lists.h"
#include "kernels/xpu/math.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/sums.h"

namespace kernelgate::xpu {
namespace {

using SharedStep = AdamwStep<float, Wide>;

struct PrepareStep {
  SharedStep attributes;
  Flag skip;
  Global<float> learning_rate;
  Global<float> power1;
  Global<float> power2;
  Global<float> grad_scale;
  Global<float> power1_out;
  Global<float> power2_out;
  Global<SharedStep> prepared;

  void operator()(Core& core) const {
    SharedStep step = attributes;
    step.take_scalars(fetch(core, learning_rate), fetch(core, power1), fetch(core, power2),
                      grad_scale ? fetch(core, grad_scale) : 1);
    put(core, prepared, step);
    const bool skips = skip.read(core) != 0;
    put(core, power1_out, step.power1 * (skips ? 1 : step.beta1));
    put(core, power2_out, step.power2 * (skips ? 1 : step.beta2));
  }
};

/// One tensor of each list.
template <class T>
struct Parameter {
  Global<T> param;
  Global<T> grad;
  AdamwState<Global<float>> old;
  Global<T> param_out;
  /// Its weight is null without masters.
  AdamwState<Global<float>> next;
  std::int64_t elements = 0;
  std::int64_t end_tile = 0;
};

template <class T>
struct TakeStep {
  static constexpr int kBytesPerElement = sizeof(T) + 3 * sizeof(float);

  List<Parameter<T>> list;
  Flag skip;
  Global<SharedStep> prepared;

  /// `narrow` holds the gradients, and gets the parameters.
  static void advance(const SharedStep& step, Local<T>& narrow, AdamwState<Local<float>>& state,
                      At at) {
    const Vector old = state.weight.load(at);
    auto [m, v, moved] =
        after_step(step, narrow.load(at), {state.moment1.load(at), state.moment2.load(at), old});
    for (int lane = 0; lane < at.count; ++lane) {
      if (!std::isfinite(moved[lane])) moved[lane] = wide_weight(step, m[lane], v[lane], old[lane]);
    }
    state.moment1.store(at, m);
    state.moment2.store(at, v);
    state.weight.store(at, moved);
    narrow.store(at, moved);
  }

  void operator()(Core& core) const {
    const bool skips = skip.read(core) != 0;
    const SharedStep step = fetch(core, prepared);
    const int size = list.tile_size;
    Local<T> narrow(core, size);
    AdamwState<Local<float>> state{Local<float>(core, size), Local<float>(core, size),
                                   Local<float>(core, size)};
    list.for_each(core, [&](const Parameter<T>& own, std::int64_t first, int count) {
      narrow.fill((skips ? own.param : own.grad) + first, count);
      state.moment1.fill(own.old.moment1 + first, count);
      state.moment2.fill(own.old.moment2 + first, count);
      state.weight.fill(own.old.weight + first, count);
      if (!skips) for_each_vector(count, [&](At at) { advance(step, narrow, state, at); });
      narrow.drain(own.param_out + first, count);
      state.moment1.drain(own.next.moment1 + first, count);
      state.moment2.drain(own.next.moment2 + first, count);
      if (own.next.weight) state.weight.drain(own.next.weight + first, count);
    });
  }
};

template <class T>
void step_list(Driver& driver, const Call& call) {
  const bool has_masters = call.has_input("master_params");
  std::vector<Parameter<T>> members(call.inputs("params").size());
  for (std::size_t index = 0; index < members.size(); ++index) {
    const auto old = [&](const char* name) { return global<float>(call.inputs(name)[index]); };
    const auto next = [&](const char* name) { return global<float>(call.outputs(name)[index]); };
    const Tensor& param = call.inputs("params")[index];
    members[index] = {
        global<T>(param),
        global<T>(call.inputs("grads")[index]),
        {old("moment1"), old("moment2"), old(has_masters ? "master_params" : "params")},
        global<T>(call.outputs("params_out")[index]),
        {next("moment1_out"), next("moment2_out"),
         has_masters ? next("master_params_out") : Global<float>()},
        param.elements()};
  }
  const auto list =
      List<Parameter<T>>::upload(driver, std::move(members), TakeStep<T>::kBytesPerElement);
  const auto prepared = driver.scratch<SharedStep>(1);
  const Flag skip = Flag::of(call, "skip_update");
  driver.launch({},
                PrepareStep{SharedStep::of(call), skip, input<float>(call, "learning_rate"),
                            input<float>(call, "beta1_pow"), input<float>(call, "beta2_pow"),
                            input<float>(call, "grad_scale"), output<float>(call, "beta1_pow_out"),
                            output<float>(call, "beta2_pow_out"), prepared});
  driver.launch(grid_for(list.tiles, driver.options()), TakeStep<T>{list, skip, prepared});
}

}  // namespace

void add_adamw(Operators& operators) {
  operators.add_floats(adamw_schema(), {step_list<float>, step_list<Float16>, step_list<BFloat16>});
}

}  // namespace kernelgate::xpu
