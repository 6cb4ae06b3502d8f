// One launch over the whole list. The check is on each result as T will store it, so it sees an
// overflow that unscaling or rounding makes. Threads that find one all write the same byte.
#include "kernelgate/ops/check_finite_and_unscale.h"
#include "kernels/cuda/lists.cuh"
#include "kernels/ops/first_overflow.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct Unscale {
  Pointer<const C> scale;
  Pointer<bool> found_infinite;

  __device__ void operator()(const Member<T>& member, Tiles<kLanes<T>> tiles,
                             std::int64_t tile) const {
    const C divisor = scale.read();
    const C inverse = 1 / divisor;
    const bool by_inverse =
        std::isfinite(inverse) && std::abs(inverse) >= std::numeric_limits<C>::min();
    bool found = false;
    const auto visit_with = [&](const auto& unscale) {
      tiles.visit(
          tile, [&](auto at) { return load(member.from, at); },
          [&](auto at, const auto& x) {
            store(member.to, at, [&](int lane) {
              const C y = unscale(widen(x[lane]));
              found |= !(std::abs(y) < first_overflow<T>());
              return y;
            });
          });
    };
    if (by_inverse) {
      visit_with([=](C value) { return value * inverse; });
    } else {
      visit_with([=](C value) { return value / divisor; });
    }
    if (found) found_infinite.write(0, true);
  }
};

template <class T>
void unscale(Stream& stream, const Call& call) {
  const std::span<const Tensor> xs = call.inputs("xs");
  const std::span<const Tensor> ys = call.outputs("ys");
  const auto member_at = [&](std::size_t index) {
    return Member<T>{Pointer<const T>(xs[index]), Pointer<T>(ys[index]), xs[index].elements()};
  };
  stream.zero(call.output("found_infinite").data(), 1);
  launch_list(stream, xs.size(), member_at,
              Unscale<T>{input<Compute<T>>(call, "scale"), output<bool>(call, "found_infinite")});
}

}  // namespace

void add_check_finite_and_unscale(Entries& entries) {
  add_floats(entries, check_finite_and_unscale_schema(),
             {unscale<float>, unscale<double>, unscale<Float16>, unscale<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
