// One thread works out what the elements share, and advances the powers. Then one launch takes up
// to 363 tensors. A weight whose step leaves the range of C is redone in the wide type.
#include "kernelgate/ops/adamw.h"
#include "kernels/cuda/lists.cuh"
#include "kernels/cuda/math.cuh"
#include "kernels/ops/adamw_step.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class C>
struct PrepareStep {
  static constexpr LaunchBounds kBounds{.blocks = 1};

  AdamwStep<C, Wide<C>> attributes;
  Flag skip;
  Pointer<const C> learning_rate;
  Pointer<const C> power1;
  Pointer<const C> power2;
  Pointer<const C> grad_scale;
  Pointer<C> power1_out;
  Pointer<C> power2_out;
  Pointer<AdamwStep<C, Wide<C>>> prepared;

  __device__ void operator()() const {
    AdamwStep<C, Wide<C>> step = attributes;
    step.take_scalars(learning_rate.read(), power1.read(), power2.read(),
                      grad_scale ? grad_scale.read() : 1);
    prepared.write(0, step);
    const bool skips = skip.read() != 0;
    power1_out.write(0, step.power1 * (skips ? 1 : step.beta1));
    power2_out.write(0, step.power2 * (skips ? 1 : step.beta2));
  }
};

/// One tensor of each list.
template <class T, class C = Compute<T>>
struct Parameter {
  /// With four arrays to a pack, two packs keep enough loads in flight.
  using OwnTiles = Tiles<kLanes<C>, 2>;

  Pointer<const T> param;
  Pointer<const T> grad;
  AdamwState<Pointer<const C>> old;
  Pointer<T> param_out;
  /// Its weight is null without masters.
  AdamwState<Pointer<C>> next;
  std::int64_t elements = 0;
  std::int64_t end_tile = 0;

  __host__ __device__ OwnTiles tiles() const {
    return OwnTiles::over(elements, param, grad, old.moment1, old.moment2, old.weight, param_out,
                          next.moment1, next.moment2, next.weight);
  }
};

template <class T, class C = Compute<T>>
struct TakeStep {
  static constexpr LaunchBounds kBounds{.blocks = std::is_same_v<C, double> ? 1 : 2};
  static constexpr int kN = kLanes<C>;

  struct Loaded {
    /// The gradients or, in a skipped step, the parameters.
    Pack<T, kN> narrow;
    AdamwState<Pack<C, kN>> state;
  };

  Flag skip;
  Pointer<const AdamwStep<C, Wide<C>>> prepared;

  __device__ void operator()(const Parameter<T>& own, typename Parameter<T>::OwnTiles tiles,
                             std::int64_t tile) const {
    const bool skips = skip.read() != 0;
    const AdamwStep<C, Wide<C>> step = prepared.read();
    const auto load_pack = [&](auto at) {
      return Loaded{
          load(skips ? own.param : own.grad, at),
          {load(own.old.moment1, at), load(own.old.moment2, at), load(own.old.weight, at)}};
    };
    tiles.visit(tile, load_pack, [&](auto at, const Loaded& in) {
      const auto states = by_lane<kN>([&](int lane) {
        const AdamwState<C> old{in.state.moment1[lane], in.state.moment2[lane],
                                in.state.weight[lane]};
        if (skips || !at.has(lane)) return old;
        AdamwState<C> next = after_step(step, widen(in.narrow[lane]), old);
        if (!std::isfinite(next.weight))
          next.weight = wide_weight(step, next.moment1, next.moment2, old.weight);
        return next;
      });
      store(own.next.moment1, at, [&](int lane) { return states[lane].moment1; });
      store(own.next.moment2, at, [&](int lane) { return states[lane].moment2; });
      if (own.next.weight)
        store(own.next.weight, at, [&](int lane) { return states[lane].weight; });
      store(own.param_out, at,
            [&](int lane) { return skips ? in.narrow[lane] : narrow<T>(states[lane].weight); });
    });
  }
};

template <class T, class C = Compute<T>>
void step_list(Stream& stream, const Call& call) {
  using Step = AdamwStep<C, Wide<C>>;
  const Flag skip = Flag::of(call, "skip_update");
  const auto prepared = scratch<Step>(stream, 1);
  stream.launch(Grid{1, 1},
                PrepareStep<C>{Step::of(call), skip, input<C>(call, "learning_rate"),
                               input<C>(call, "beta1_pow"), input<C>(call, "beta2_pow"),
                               input<C>(call, "grad_scale"), output<C>(call, "beta1_pow_out"),
                               output<C>(call, "beta2_pow_out"), prepared});

  const bool has_masters = call.has_input("master_params");
  const auto member_at = [&](std::size_t index) {
    const auto old = [&](const char* name) { return Pointer<const C>(call.inputs(name)[index]); };
    const auto next = [&](const char* name) { return Pointer<C>(call.outputs(name)[index]); };
    const Tensor& param = call.inputs("params")[index];
    return Parameter<T>{
        Pointer<const T>(param),
        Pointer<const T>(call.inputs("grads")[index]),
        {old("moment1"), old("moment2"), old(has_masters ? "master_params" : "params")},
        Pointer<T>(call.outputs("params_out")[index]),
        {next("moment1_out"), next("moment2_out"),
         has_masters ? next("master_params_out") : Pointer<C>()},
        param.elements()};
  };
  launch_list(stream, call.inputs("params").size(), member_at, TakeStep<T>{skip, prepared});
}

}  // namespace

void add_adamw(Entries& entries) {
  add_floats(entries, adamw_schema(),
             {step_list<float>, step_list<double>, step_list<Float16>, step_list<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
