// A task is some of the pairs of one token. Their part of each table is staged once, and then
// serves all of the token's heads.
#include "kernelgate/ops/rope.h"

#include "kernels/ops/heads.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/teams.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct Rope {
  static constexpr int kBytesPerPair = 4 * sizeof(T) + 2 * sizeof(float);

  Heads heads;
  /// Of a matrix with a row of pairs for each token.
  Blocks tiles;
  Global<T> x;
  PerColumn<T> cos;
  PerColumn<T> sin;
  Global<T> y;
  bool interleaved;
  float sign;

  /// The first and the second elements of some pairs.
  struct Halves {
    Local<T> a;
    Local<T> b;
  };

  /// The scalar unit parts interleaved pairs, and joins them again.
  void fill(Core& core, std::int64_t head, Segment pairs, Halves& to) const {
    if (!interleaved) {
      to.a.fill(x + (head + pairs.column), pairs.count);
      to.b.fill(x + (head + heads.pairs + pairs.column), pairs.count);
      return;
    }
    Local<T> both(core, 2 * pairs.count);
    both.fill(x + (head + 2 * pairs.column), 2 * pairs.count);
    for (int pair = 0; pair < pairs.count; ++pair) {
      to.a.set(pair, both.get(2 * pair));
      to.b.set(pair, both.get(2 * pair + 1));
    }
  }

  void drain(Core& core, std::int64_t head, Segment pairs, const Halves& from) const {
    if (!interleaved) {
      from.a.drain(y + (head + pairs.column), pairs.count);
      from.b.drain(y + (head + heads.pairs + pairs.column), pairs.count);
      return;
    }
    Local<T> both(core, 2 * pairs.count);
    for (int pair = 0; pair < pairs.count; ++pair) {
      both.set(2 * pair, from.a.get(pair));
      both.set(2 * pair + 1, from.b.get(pair));
    }
    both.drain(y + (head + 2 * pairs.column), 2 * pairs.count);
  }

  void operator()(Core& core) const {
    const auto size = static_cast<int>(tiles.size);
    Local<float> cosines(core, size);
    Local<float> sines(core, size);
    Halves halves{Local<T>(core, size), Local<T>(core, size)};
    for_each_task(core, tiles.count(), [&](std::int64_t tile) {
      const std::int64_t token = tile / tiles.per_row;
      const Segment pairs{tile % tiles.per_row * size, static_cast<int>(tiles.length(tile))};
      const Segment angles{token % heads.positions * heads.pairs + pairs.column, pairs.count};
      cos.stage(core, angles, cosines);
      sin.stage(core, angles, sines);
      for (std::int64_t head = token * heads.count; head < (token + 1) * heads.count; ++head) {
        fill(core, 2 * heads.pairs * head, pairs, halves);
        for_each_vector(pairs.count, [&](At at) {
          const Vector a = halves.a.load(at);
          const Vector b = halves.b.load(at);
          halves.a.store(at, fma(a, cosines.load(at), b * (sines.load(at) * -sign)));
          halves.b.store(at, fma(b, cosines.load(at), a * (sines.load(at) * sign)));
        });
        drain(core, 2 * heads.pairs * head, pairs, halves);
      }
    });
  }
};

template <class T>
void rotate(Driver& driver, const Call& call) {
  if (call.input("x").elements() == 0) return;
  const Heads heads = Heads::of(call.input("x").shape());
  const Blocks tiles = Blocks::of({heads.tokens, heads.pairs},
                                  Tiles::over(driver, heads.pairs, Rope<T>::kBytesPerPair).size);
  driver.launch(grid_for(tiles.count(), driver.options()),
                Rope<T>{heads, tiles, input<T>(call, "x"), PerColumn<T>::of(call, "cos", 1),
                        PerColumn<T>::of(call, "sin", 0), output<T>(call, "y"),
                        call.flag("interleaved"), call.flag("inverse") ? -1.0F : 1.0F});
}

}  // namespace

void add_rope(Operators& operators) {
  operators.add_floats(rope_schema(), {rotate<float>, rotate<Float16>, rotate<BFloat16>});
}

}  // namespace kernelgate::xpu
