// Each thread draws the Philox block that holds its pack. A 16-bit pack uses all of it. Wider types
// use a part, which costs less than the memory traffic that they bring.
#include "kernels/core/philox.h"
#include "kernels/cuda/tiles.cuh"
#include "kernels/ops/dropout_factor.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class C>
struct Multiply {
  C factor;

  __device__ C operator()(C x) const { return x * factor; }
};

template <class T, class C = Compute<T>>
struct Drop {
  static constexpr LaunchBounds kBounds{.blocks = sizeof(T) == 2 ? 3 : 4};

  Tiles<kLanes<T>> tiles;
  Pointer<const T> x;
  Pointer<T> y;
  Pointer<std::uint8_t> mask;
  philox::Stream random;
  std::uint32_t threshold;
  C factor;

  __device__ void operator()() const {
    tiles.for_each(
        [&](auto at) { return load(x, at); },
        [&](auto at, const auto& pack) {
          const std::uint64_t index = at.index;
          const unsigned kept =
              philox::keep_bits(random, threshold, index / philox::kFieldsPerBlock) >>
              index % philox::kFieldsPerBlock;
          const auto is_kept = [kept](int lane) { return (kept >> lane & 1) != 0; };
          // Selecting, where multiplying by the mask would not, clears a NaN.
          store(y, at, [&](int lane) { return is_kept(lane) ? widen(pack[lane]) * factor : 0; });
          store(mask, at, is_kept);
        });
  }
};

template <class T, class C = Compute<T>>
struct ApplyMask {
  struct Loaded {
    Pack<T, kLanes<T>> dy;
    Pack<std::uint8_t, kLanes<T>> mask;
  };

  Tiles<kLanes<T>> tiles;
  Pointer<const T> dy;
  Pointer<const std::uint8_t> mask;
  Pointer<T> dx;
  C factor;

  __device__ void operator()() const {
    tiles.for_each([&](auto at) { return Loaded{load(dy, at), load(mask, at)}; },
                   [&](auto at, const Loaded& in) {
                     store(dx, at, [&](int lane) {
                       return in.mask[lane] != 0 ? widen(in.dy[lane]) * factor : 0;
                     });
                   });
  }
};

template <class T>
void infer(Stream& stream, const Tensor& x, const Tensor& y, Compute<T> factor) {
  if (factor != 1 || x.data() != y.data()) transform<T>(stream, x, y, Multiply<Compute<T>>{factor});
}

template <class T>
void dropout_forward(Stream& stream, const Call& call) {
  const auto factor = static_cast<Compute<T>>(dropout_factor(call));
  if (call.flag("is_test")) {
    infer<T>(stream, call.input("x"), call.output("y"), factor);
    return;
  }
  const auto x = input<T>(call, "x");
  const auto y = output<T>(call, "y");
  const auto mask = output<std::uint8_t>(call, "mask");
  const auto tiles = Tiles<kLanes<T>>::over(call.input("x").elements(), x, y, mask);
  const philox::Stream random = dropout_stream(call);
  stream.launch(tiles.grid(stream),
                Drop<T>{tiles, x, y, mask, random, philox::keep_threshold(call.real("p")), factor});
}

template <class T>
void dropout_gradient(Stream& stream, const Call& call) {
  const auto factor = static_cast<Compute<T>>(dropout_factor(call));
  const Tensor& result = call.output("dx");
  if (call.flag("is_test")) {
    infer<T>(stream, call.input("dy"), result, factor);
  } else if (call.real("p") == 1) {
    stream.zero(result.data(), result.bytes());
  } else {
    const auto dy = input<T>(call, "dy");
    const auto mask = input<std::uint8_t>(call, "mask");
    const Pointer<T> dx(result);
    const auto tiles = Tiles<kLanes<T>>::over(result.elements(), dy, mask, dx);
    stream.launch(tiles.grid(stream), ApplyMask<T>{tiles, dy, mask, dx, factor});
  }
}

}  // namespace

void add_dropout(Entries& entries) {
  add_floats(entries, dropout_schema(),
             {dropout_forward<float>, dropout_forward<double>, dropout_forward<Float16>,
              dropout_forward<BFloat16>});
  add_floats(entries, dropout_grad_schema(),
             {dropout_gradient<float>, dropout_gradient<double>, dropout_gradient<Float16>,
              dropout_gradient<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
