// One pass. A token's row of each table is widened once, and then serves all of its heads.
#include "kernelgate/ops/rope.h"

#include "kernels/cpu/stripes-inl.h"
#include "kernels/ops/heads.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

/// Turns the pairs (i, i + pairs) of one head.
template <class T, class C = Compute<T>>
HWY_INLINE void turn_halves(const T* x, Output<T> y, std::int64_t pairs, Pair<const C*> tables) {
  const auto both = [=](auto at) HWY_ATTR {
    prefetch_ahead(at, x, x + pairs);
    const Vector<C> a = load(x, at);
    const Vector<C> b = load(x + pairs, at);
    const Vector<C> cos = load(tables.first, at);
    const Vector<C> sin = load(tables.second, at);
    return std::array{fused(a, cos, hn::Neg(b * sin)), fused(b, cos, a * sin)};
  };
  store_each({0, pairs}, both, y, y + pairs);
}

/// Turns the pairs (2i, 2i + 1). The tables have a value for each element: cos twice, then −sin,
/// sin.
template <class T, class C = Compute<T>>
HWY_INLINE void turn_neighbours(const T* x, Output<T> y, std::int64_t pairs,
                                Pair<const C*> tables) {
  const auto turned = [=](auto at, Vector<C> own, Vector<C> other) HWY_ATTR {
    return fused(own, load(tables.first, at), other * load(tables.second, at));
  };
#if HWY_TARGET == HWY_SCALAR
  for (std::int64_t index = 0; index < 2 * pairs; index += 2) {
    const Vector<C> a = load(x, Whole{index});
    const Vector<C> b = load(x, Whole{index + 1});
    store(y, Whole{index}, turned(Whole{index}, a, b));
    store(y, Whole{index + 1}, turned(Whole{index + 1}, b, a));
  }
#else
  // Streaming aligns the vectors to cache lines, which must not part a pair.
  y.streamed = y.streamed && elements_to_line(y.data) % 2 == 0;
  generate(y, {0, 2 * pairs}, [=](auto at) HWY_ATTR {
    prefetch_ahead(at, x);
    const Vector<C> own = load(x, at);
    return turned(at, own, hn::Reverse2(Tag<C>(), own));
  });
#endif
}

template <class T, class C = Compute<T>>
struct Rotation {
  Heads heads;
  PerColumn<T> cos;
  PerColumn<T> sin;
  bool interleaved;
  C sign;
  const T* x;
  Output<T> y;

  /// `room` holds six values for each pair.
  Pair<const C*> tables_at(std::int64_t position, C* room) const {
    const std::int64_t pairs = heads.pairs;
    const Interval row = {position * pairs, (position + 1) * pairs};
    const C* own_cos = cos.read(row, room);
    const C* own_sin = sin.read(row, room + pairs);
    if (!interleaved && sign > 0) return {own_cos, own_sin};
    C* sines = room + 2 * pairs;
    C* cosines = room + 4 * pairs;
    if (!interleaved) {
      std::transform(own_sin, own_sin + pairs, sines, std::negate());
      return {own_cos, sines};
    }
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      cosines[2 * pair] = cosines[2 * pair + 1] = own_cos[pair];
      sines[2 * pair] = -sign * own_sin[pair];
      sines[2 * pair + 1] = sign * own_sin[pair];
    }
    return {cosines, sines};
  }

  void turn_token(std::int64_t token, C* room) const {
    const Pair<const C*> tables = tables_at(token % heads.positions, room);
    const std::int64_t pairs = heads.pairs;
    for (std::int64_t head = token * heads.count; head < (token + 1) * heads.count; ++head) {
      if (interleaved) {
        turn_neighbours(x + 2 * pairs * head, y + 2 * pairs * head, pairs, tables);
      } else {
        turn_halves(x + 2 * pairs * head, y + 2 * pairs * head, pairs, tables);
      }
    }
  }
};

template <class T, class C = Compute<T>>
void rotate(Context& context, const Call& call) {
  const Tensor& x = call.input("x");
  if (x.elements() == 0) return;
  const Rotation<T> rotation{Heads::of(x.shape()),
                             {call.inputs("cos"), 1},
                             {call.inputs("sin"), 0},
                             call.flag("interleaved"),
                             call.flag("inverse") ? C{-1} : C{1},
                             x.data<T>(),
                             output_to<T>(context, call.output("y"), x.data())};
  const std::int64_t room = spaced<C>(pieces_of(6 * rotation.heads.pairs, kCacheLine) * kCacheLine);
  C* rooms = std::get<0>(scratch<C>(context, room * context.options().threads));
  parallel_tasks(context, rotation.heads.tokens, x.elements(), [&](Interval own, int thread) {
    for (std::int64_t token = own.begin; token < own.end; ++token) {
      rotation.turn_token(token, rooms + thread * room);
    }
  });
}

}  // namespace

void add_rope(Backend& backend) {
  add_float_kernels(backend, rope_schema(),
                    {rotate<float>, rotate<double>, rotate<Float16>, rotate<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
