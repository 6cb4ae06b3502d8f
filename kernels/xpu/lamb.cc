// Three launches. The first stores the moments and sums both norms; the second, on one core, finds
// the step length and advances the powers; the third forms u again from the stored moments, which
// takes less DMA than keeping it would. A lane whose u or step leaves the range of f32 is redone by
// the scalar unit, in the wide type.
#include "kernelgate/ops/lamb.h"
#include "kernels/ops/lamb_direction.h"
#include "kernels/ops/lamb_state.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/sums.h"
#include "kernels/xpu/tiles.h"
#include "kernels/xpu/transfer.h"

namespace kernelgate::xpu {
namespace {

using Update = LambDirection<float, Wide>;
/// The sums of w² and of u².
using Norms = Pair<Wide>;

/// A power of a beta. Its next value goes to where this one came from.
struct Power {
  float beta;
  Either<float> now;
  Global<float> next_on_device;

  static Power of(const Call& call, const std::string& name) {
    const auto now = Either<float>::of(call, name + "_pow");
    return {static_cast<float>(call.real(name)), now,
            now.on_device ? output<float>(call, name + "_pow_out") : Global<float>()};
  }

  void advance(Core& core, bool skips) const {
    if (now.on_device) put(core, next_on_device, now.read(core) * (skips ? 1 : beta));
  }
  void advance_on_host(const Tensor& next, bool skips) const {
    if (!now.on_device) *next.data<float>() = now.on_host * (skips ? 1 : beta);
  }
};

struct Settings {
  Flag skip;
  Power power1;
  Power power2;
  float epsilon;
  float weight_decay;

  Update update(Core& core) const {
    return {power1.now.read(core), power2.now.read(core), epsilon, weight_decay};
  }
};

/// What the last launch needs of the scalars, whose buffers may by then hold their next values.
struct Step {
  Update update;
  Wide length;
};

struct State {
  Global<float> w;
  Global<float> m1;
  Global<float> m2;
};

struct StagedState {
  static constexpr int kBytesPerElement = 3 * sizeof(float);

  StagedState(Core& core, int size) : w(core, size), m1(core, size), m2(core, size) {}

  void fill(const State& from, std::int64_t first, int count) {
    w.fill(from.w + first, count);
    m1.fill(from.m1 + first, count);
    m2.fill(from.m2 + first, count);
  }

  Local<float> w;
  Local<float> m1;
  Local<float> m2;
};

template <class T>
struct AdvanceMoments {
  static constexpr int kBytesPerElement = StagedState::kBytesPerElement + sizeof(T) + sizeof(float);

  Tiles tiles;
  Settings settings;
  Global<T> grad;
  State in;
  State out;
  LaunchSum<Norms> norms;

  void operator()(Core& core) const {
    if (settings.skip.read(core) != 0) return;
    const Update update = settings.update(core);
    const float beta1 = settings.power1.beta;
    const float beta2 = settings.power2.beta;
    StagedState state(core, tiles.size);
    Local<T> gradient(core, tiles.size);
    Local<float> finite_u(core, tiles.size);
    Norms sums;
    tiles.for_each(core, [&](std::int64_t first, int count) {
      state.fill(in, first, count);
      gradient.fill(grad + first, count);
      for_each_vector(count, [&](At at) {
        const Vector g = gradient.load(at);
        const Vector m1 = fma(g, 1 - beta1, state.m1.load(at) * beta1);
        const Vector m2 = fma(g * (1 - beta2), g, state.m2.load(at) * beta2);
        const Vector w = state.w.load(at);
        const Vector u = update(m1, m2, w);
        const Mask is_ordinary = is_finite(u);
        state.m1.store(at, m1);
        state.m2.store(at, m2);
        finite_u.store(at, select(is_ordinary, u, 0.0F));
        for (int lane = 0; lane < at.count; ++lane) {
          if (is_ordinary[lane]) continue;
          const Wide wide = wide_u(update, m1[lane], m2[lane], w[lane]);
          sums.second = sums.second + wide * wide;
        }
      });
      state.m1.drain(out.m1 + first, count);
      state.m2.drain(out.m2 + first, count);
      sums = sums + Norms{sum_of_squares(state.w, count), sum_of_squares(finite_u, count)};
    });
    norms.add(core, sums);
  }
};

/// For one core.
struct FindStep {
  Settings settings;
  LaunchSum<Norms> norms;
  bool adapts;
  Global<float> learning_rate;
  Global<Step> step;

  void operator()(Core& core) const {
    const bool skips = settings.skip.read(core) != 0;
    if (!skips) {
      const Norms squares = norms.total(core);
      Wide length = fetch(core, learning_rate);
      if (adapts && is_positive(squares.first) && is_positive(squares.second)) {
        length = length * (square_root(squares.first) / square_root(squares.second));
      }
      put(core, step, {settings.update(core), length});
    }
    settings.power1.advance(core, skips);
    settings.power2.advance(core, skips);
  }
};

template <class T>
struct Descend {
  static constexpr int kBytesPerElement = StagedState::kBytesPerElement + sizeof(T);

  Tiles tiles;
  Flag skip;
  Global<Step> found_step;
  State in;
  Global<T> param_out;
  /// Null without `multi_precision`.
  Global<float> master_out;

  void operator()(Core& core) const {
    if (skip.read(core) != 0) return;
    const Step step = fetch(core, found_step);
    const bool length_fits = fits<float>(step.length);
    const auto length = static_cast<float>(step.length);
    StagedState state(core, tiles.size);
    Local<T> param(core, tiles.size);
    tiles.for_each(core, [&](std::int64_t first, int count) {
      state.fill(in, first, count);
      for_each_vector(count, [&](At at) {
        const Vector w = state.w.load(at);
        const Vector m1 = state.m1.load(at);
        const Vector m2 = state.m2.load(at);
        const Vector u = step.update(m1, m2, w);
        const Mask is_ordinary = is_finite(u);
        Vector moved = fma(u, -length, w);
        for (int lane = 0; lane < at.count; ++lane) {
          if (length_fits && is_ordinary[lane]) continue;
          const Wide wide = wide_u(step.update, m1[lane], m2[lane], w[lane]);
          moved[lane] = static_cast<float>(w[lane] - step.length * wide);
        }
        state.w.store(at, moved);
        param.store(at, moved);
      });
      param.drain(param_out + first, count);
      if (master_out) state.w.drain(master_out + first, count);
    });
  }
};

Settings settings_of(Driver& driver, const Call& call) {
  Settings settings{Flag::of(call, "skip_update"), Power::of(call, "beta1"),
                    Power::of(call, "beta2"), static_cast<float>(call.real("epsilon")),
                    static_cast<float>(call.real("weight_decay"))};
  // The host cannot advance a power of its own without knowing the flag.
  if (settings.skip.on_device &&
      !(settings.power1.now.on_device && settings.power2.now.on_device)) {
    settings.skip = {.on_host = driver.download(settings.skip.on_device)};
  }
  return settings;
}

template <class T>
void step(Driver& driver, const Call& call) {
  const Settings settings = settings_of(driver, call);
  const bool has_master = call.flag("multi_precision");
  const std::int64_t elements = call.input("param").elements();
  const State in{input<float>(call, has_master ? "master_param" : "param"),
                 input<float>(call, "moment1"), input<float>(call, "moment2")};
  const State between{in.w, output<float>(call, "moment1_out"), output<float>(call, "moment2_out")};
  const Tiles first_tiles = Tiles::over(driver, elements, AdvanceMoments<T>::kBytesPerElement);
  const Tiles last_tiles = Tiles::over(driver, elements, Descend<T>::kBytesPerElement);
  const auto norms = LaunchSum<Norms>::over(driver, first_tiles.grid(driver));
  const auto found_step = driver.scratch<Step>(1);

  const LambState state(call);
  transfer(driver, state.inputs(), state.outputs(), settings.skip, Transfer::copy, Transfer::none);
  driver.launch(norms.grid, AdvanceMoments<T>{first_tiles, settings, input<T>(call, "grad"), in,
                                              between, norms});
  driver.launch({},
                FindStep{settings, norms, settings.weight_decay > 0 || call.flag("always_adapt"),
                         input<float>(call, "learning_rate"), found_step});
  driver.launch(
      last_tiles.grid(driver),
      Descend<T>{last_tiles, settings.skip, found_step, between, output<T>(call, "param_out"),
                 has_master ? output<float>(call, "master_param_out") : Global<float>()});
  settings.power1.advance_on_host(call.output("beta1_pow_out"), settings.skip.on_host != 0);
  settings.power2.advance_on_host(call.output("beta2_pow_out"), settings.skip.on_host != 0);
}

}  // namespace

void add_lamb(Operators& operators) {
  operators.add_floats(lamb_schema(), {step<float>, step<Float16>, step<BFloat16>});
}

}  // namespace kernelgate::xpu
