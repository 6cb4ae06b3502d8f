// Three launches. The first stores the moments and sums both norms by block; the second, of one
// block, finds the step length; the third forms u again from the stored moments, which moves fewer
// bytes than keeping it would. An element whose u or step leaves the range of C is done in the wide
// type.
#include "kernelgate/ops/lamb.h"
#include "kernels/cuda/sums.cuh"
#include "kernels/cuda/tiles.cuh"
#include "kernels/cuda/transfer.cuh"
#include "kernels/ops/lamb_direction.h"
#include "kernels/ops/lamb_state.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

/// With up to four arrays to a pack, two packs keep enough loads in flight.
template <class C>
using LambTiles = Tiles<kLanes<C>, 2>;
template <class C>
using State = Pack<C, kLanes<C>>;
template <class C>
using Norms = Pair<Wide<C>>;

/// The wide arithmetic of f64 needs more registers than the default bounds give.
template <class C>
constexpr LaunchBounds kLambBounds{kBlock, std::is_same_v<C, double> ? 2 : 3};

template <class C>
using Direction = LambDirection<C, Wide<C>>;

template <class C>
struct Settings {
  Flag skip;
  Either<C> power1;
  Either<C> power2;
  C beta1;
  C beta2;
  C epsilon;
  C weight_decay;

  __device__ Direction<C> direction() const {
    return {power1.read(), power2.read(), epsilon, weight_decay};
  }
};

/// What the last launch needs of the scalars, whose buffers may by then hold their next values.
template <class C>
struct Step {
  Direction<C> direction;
  Wide<C> length;
};

template <class T, class C = Compute<T>>
struct AdvanceMoments {
  static constexpr LaunchBounds kBounds = kLambBounds<C>;
  struct Loaded {
    Pack<T, kLanes<C>> g;
    State<C> w;
    State<C> m1;
    State<C> m2;
  };

  LambTiles<C> tiles;
  Settings<C> settings;
  Pointer<const T> grad;
  Pointer<const C> weight;
  Pointer<const C> moment1;
  Pointer<const C> moment2;
  Pointer<C> moment1_out;
  Pointer<C> moment2_out;
  Pointer<Norms<C>> partials;

  __device__ void operator()() const {
    if (settings.skip.read() != 0) return;
    const Direction<C> direction = settings.direction();
    Total<C> w_squares;
    Total<C> u_squares;
    const auto finish = [&](auto at, const Loaded& in) {
      const State<C> m1 = by_lane<kLanes<C>>([&](int lane) {
        return std::fma(widen(in.g[lane]), 1 - settings.beta1, in.m1[lane] * settings.beta1);
      });
      const State<C> m2 = by_lane<kLanes<C>>([&](int lane) {
        const C g = widen(in.g[lane]);
        return std::fma(g * (1 - settings.beta2), g, in.m2[lane] * settings.beta2);
      });
      store(moment1_out, at, [&](int lane) { return m1[lane]; });
      store(moment2_out, at, [&](int lane) { return m2[lane]; });
      const State<C> u = by_lane<kLanes<C>>(
          [&](int lane) { return at.has(lane) ? direction(m1[lane], m2[lane], in.w[lane]) : 0; });
      w_squares.add_squares(in.w);
      u_squares.add_squares(u, [&](int lane) {
        return std::isfinite(u[lane]) ? u[lane] : wide_u(direction, m1[lane], m2[lane], in.w[lane]);
      });
    };
    tiles.for_each(
        [&](auto at) {
          return Loaded{load(grad, at), load(weight, at), load(moment1, at), load(moment2, at)};
        },
        finish);
    const Norms<C> sums = sum_in_block(Norms<C>{w_squares.value(), u_squares.value()});
    if (threadIdx.x == 0) partials.write(blockIdx.x, sums);
  }
};

/// For one block. It also advances the powers that are on the device.
template <class C>
struct FindStep {
  static constexpr LaunchBounds kBounds{.blocks = 1};

  Settings<C> settings;
  Pointer<const Norms<C>> partials;
  std::int64_t count;
  bool adapts;
  Pointer<const C> learning_rate;
  Pointer<C> power1_out;
  Pointer<C> power2_out;
  Pointer<Step<C>> step;

  __device__ void operator()() const {
    const bool skips = settings.skip.read() != 0;
    const Norms<C> squares = sum_partials(partials, skips ? 0 : count);
    if (threadIdx.x != 0) return;
    Wide<C> length = learning_rate.read();
    if (adapts && is_positive(squares.first) && is_positive(squares.second)) {
      length = length * (square_root(squares.first) / square_root(squares.second));
    }
    step.write(0, {settings.direction(), length});
    if (power1_out) power1_out.write(0, settings.power1.read() * (skips ? 1 : settings.beta1));
    if (power2_out) power2_out.write(0, settings.power2.read() * (skips ? 1 : settings.beta2));
  }
};

template <class T, class C = Compute<T>>
struct Descend {
  static constexpr LaunchBounds kBounds = kLambBounds<C>;
  struct Loaded {
    State<C> w;
    State<C> m1;
    State<C> m2;
  };

  LambTiles<C> tiles;
  Flag skip;
  Pointer<const Step<C>> step;
  Pointer<const C> weight;
  Pointer<const C> moment1;
  Pointer<const C> moment2;
  Pointer<T> param_out;
  /// Null without `multi_precision`.
  Pointer<C> master_out;

  __device__ void operator()() const {
    if (skip.read() != 0) return;
    const Step<C> own = step.read();
    const bool length_fits = fits<C>(own.length);
    const auto length = static_cast<C>(own.length);
    const auto move = [&](C w, C m1, C m2) {
      const C u = own.direction(m1, m2, w);
      if (length_fits && std::isfinite(u)) return std::fma(u, -length, w);
      return static_cast<C>(w - own.length * wide_u(own.direction, m1, m2, w));
    };
    tiles.for_each(
        [&](auto at) { return Loaded{load(weight, at), load(moment1, at), load(moment2, at)}; },
        [&](auto at, const Loaded& in) {
          const State<C> moved = by_lane<kLanes<C>>([&](int lane) {
            return at.has(lane) ? move(in.w[lane], in.m1[lane], in.m2[lane]) : 0;
          });
          store(param_out, at, [&](int lane) { return moved[lane]; });
          if (master_out) store(master_out, at, [&](int lane) { return moved[lane]; });
        });
  }
};

/// Powers on the host are advanced there, which cannot be done without knowing the flag.
template <class C>
Settings<C> settings_of(Stream& stream, const Call& call) {
  Settings<C> settings{Flag::of(call, "skip_update"),
                       Either<C>::of(call, "beta1_pow"),
                       Either<C>::of(call, "beta2_pow"),
                       static_cast<C>(call.real("beta1")),
                       static_cast<C>(call.real("beta2")),
                       static_cast<C>(call.real("epsilon")),
                       static_cast<C>(call.real("weight_decay"))};
  if (settings.skip.on_device && !(settings.power1.on_device && settings.power2.on_device)) {
    Flag known;
    stream.fetch(&known.on_host, settings.skip.on_device.address(), 1);
    settings.skip = known;
  }
  return settings;
}

template <class T>
void step(Stream& stream, const Call& call) {
  using C = Compute<T>;
  const Settings<C> settings = settings_of<C>(stream, call);
  const bool has_master = call.flag("multi_precision");
  const auto grad = input<T>(call, "grad");
  const auto weight = input<C>(call, has_master ? "master_param" : "param");
  const auto moment1 = input<C>(call, "moment1");
  const auto moment2 = input<C>(call, "moment2");
  const auto moment1_out = output<C>(call, "moment1_out");
  const auto moment2_out = output<C>(call, "moment2_out");
  const auto param_out = output<T>(call, "param_out");
  const auto master_out = has_master ? output<C>(call, "master_param_out") : Pointer<C>();
  const auto power1_out = output<C>(call, "beta1_pow_out");
  const auto power2_out = output<C>(call, "beta2_pow_out");
  const auto tiles = LambTiles<C>::over(call.input("param").elements(), grad, weight, moment1,
                                        moment2, moment1_out, moment2_out, param_out, master_out);
  const Grid grid = tiles.grid(stream, block_sum_bytes<Norms<C>>(kBlock));
  const auto partials =
      scratch<Norms<C>>(stream, grid.blocks + divide_up(sizeof(Step<C>), sizeof(Norms<C>)));
  const auto found_step = (partials + grid.blocks).template as<Step<C>>();

  const LambState state(call);
  transfer(stream, state.inputs(), state.outputs(),
           {settings.skip, Transfer::copy, Transfer::none});
  stream.launch(grid, AdvanceMoments<T>{tiles, settings, grad, weight, moment1, moment2,
                                        moment1_out, moment2_out, partials});
  stream.launch(Grid{1, kBlock, grid.shared_bytes},
                FindStep<C>{settings, partials, grid.blocks,
                            settings.weight_decay > 0 || call.flag("always_adapt"),
                            input<C>(call, "learning_rate"),
                            settings.power1.on_device ? power1_out : Pointer<C>(),
                            settings.power2.on_device ? power2_out : Pointer<C>(), found_step});
  stream.launch(tiles.grid(stream), Descend<T>{tiles, settings.skip, found_step, weight,
                                               moment1_out, moment2_out, param_out, master_out});

  const auto advance_on_host = [&](std::string_view name, Either<C> power, C beta) {
    if (power.on_device) return;
    *call.output(name).data<C>() = power.on_host * (settings.skip.on_host != 0 ? 1 : beta);
  };
  advance_on_host("beta1_pow_out", settings.power1, settings.beta1);
  advance_on_host("beta2_pow_out", settings.power2, settings.beta2);
}

}  // namespace

void add_lamb(Entries& entries) {
  add_floats(entries, lamb_schema(), {step<float>, step<double>, step<Float16>, step<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
