// A team takes a head as a row of pairs. For a pack of pairs, a thread loads two packs of x: one
// from each half of the head or, if the pairs are interleaved, two that are neighbours.
#include "kernelgate/ops/rope.h"
#include "kernels/cuda/chunks.cuh"
#include "kernels/ops/heads.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct Rope {
  static constexpr int kPacks = 2;
  static constexpr int kN = kLanes<T>;

  Chunks chunks;
  Heads heads;
  Pointer<const T> x;
  PerColumn<T> cos;
  PerColumn<T> sin;
  Pointer<T> y;
  bool interleaved;
  C sign;

  /// Where in x the elements of a chunk's pack of pairs are.
  template <class At>
  __device__ Pair<At> places(const Chunk& chunk, At at) const {
    const std::int64_t head = 2 * heads.pairs * chunk.row;
    const std::int64_t pair = chunk.column + at.index;
    const std::int64_t end = head + 2 * heads.pairs;
    if (interleaved) return {At::at(head + 2 * pair, end), At::at(head + 2 * pair + kN, end)};
    return {At::at(head + pair, head + heads.pairs), At::at(head + heads.pairs + pair, end)};
  }

  template <class At>
  __device__ void turn(const Team& team, const Chunk& chunk) const {
    auto slice = slice_of<At, kPacks, true>(team, chunk.count, [&](At at) {
      const Pair<At> own = places(chunk, at);
      return Pack<Pack<T, kN>, 2>{load(x, own.first), load(x, own.second)};
    });
    const std::int64_t angle =
        chunk.row / heads.count % heads.positions * heads.pairs + chunk.column;
    slice.for_each([&](At at, const auto& packs, int /*pack*/) {
      const auto c = cos[moved(at, angle)];
      const auto s = sin[moved(at, angle)];
      const auto element = [&](int index) { return widen(packs[index / kN][index % kN]); };
      const auto turned = by_lane<kN>([&](int pair) {
        const C a = interleaved ? element(2 * pair) : element(pair);
        const C b = interleaved ? element(2 * pair + 1) : element(kN + pair);
        const C sine = sign * s[pair];
        return Pack<C, 2>{std::fma(a, c[pair], -(b * sine)), std::fma(b, c[pair], a * sine)};
      });
      const auto result = [&](int index) {
        return interleaved ? turned[index / 2][index % 2] : turned[index % kN][index / kN];
      };
      const Pair<At> own = places(chunk, at);
      store(y, own.first, result);
      store(y, own.second, [&](int lane) { return result(kN + lane); });
    });
  }

  template <class At>
  struct Kernel {
    static constexpr LaunchBounds kBounds{Chunks::kLargestTeam, 1};

    Rope op;

    __device__ void operator()() const {
      const Team team(op.chunks.teams);
      op.chunks.for_each(team, [&](const Chunk& chunk, std::int64_t /*number*/) {
        op.template turn<At>(team, chunk);
      });
    }
  };
};

template <class T, class C = Compute<T>>
void rotate(Stream& stream, const Call& call) {
  using Op = Rope<T>;
  constexpr int kN = kLanes<T>;
  if (call.input("x").elements() == 0) return;
  const Heads heads = Heads::of(call.input("x").shape());
  const Op op{Chunks::of(Blocks::of({heads.tokens * heads.count, heads.pairs}), Op::kPacks * kN),
              heads,
              input<T>(call, "x"),
              PerColumn<T>::of(call, "cos", 1),
              PerColumn<T>::of(call, "sin", 0),
              output<T>(call, "y"),
              call.flag("interleaved"),
              call.flag("inverse") ? C{-1} : C{1}};
  const bool whole_packs = op.chunks.has_whole_packs(kN) && aligned<kN>(op.x, op.y) &&
                           op.cos.is_aligned() && op.sin.is_aligned();
  launch_with_packs<kN, Op::template Kernel>(stream, op.chunks.grid(stream), whole_packs, op);
}

}  // namespace

void add_rope(Entries& entries) {
  add_floats(entries, rope_schema(),
             {rotate<float>, rotate<double>, rotate<Float16>, rotate<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
