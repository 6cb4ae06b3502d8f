#include "kernels/xpu/masks.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/tiles.h"
#include "kernels/xpu/transfer.h"

namespace kernelgate::xpu {
namespace {

struct Multiply {
  float factor;

  Vector operator()(const Vector& x) const { return x * factor; }
};

struct ReadMask {
  Global<std::uint8_t> mask;

  void operator()(Local<std::uint8_t>& kept, std::int64_t first, int count) const {
    kept.fill(mask + first, count);
  }
};

template <class T, class StageMask>
struct Drop {
  Tiles tiles;
  Global<T> x;
  Global<T> y;
  StageMask stage_mask;
  float factor;

  void operator()(Core& core) const {
    Local<T> values(core, tiles.size);
    Local<std::uint8_t> kept(core, tiles.size);
    tiles.for_each(core, [&](std::int64_t first, int count) {
      values.fill(x + first, count);
      stage_mask(kept, first, count);
      for_each_vector(count, [&](At at) {
        // Selecting, where multiplying by the mask would not, clears a NaN.
        values.store(at, select(kept_lanes(kept, at), values.load(at) * factor, 0.0F));
      });
      values.drain(y + first, count);
    });
  }
};

template <class T, class StageMask>
void apply(Driver& driver, const Call& call, const Tensor& x, const Tensor& y,
           const StageMask& stage_mask) {
  const auto factor = static_cast<float>(dropout_factor(call));
  if (!call.flag("is_test")) {
    const Tiles tiles = Tiles::over(driver, x.elements(), sizeof(T) + 1);
    driver.launch(tiles.grid(driver),
                  Drop<T, StageMask>{tiles, global<T>(x), global<T>(y), stage_mask, factor});
  } else if (factor != 1 || x.data() != y.data()) {
    transform<T>(driver, x, y, Multiply{factor});
  }
}

template <class T>
void dropout_forward(Driver& driver, const Call& call) {
  apply<T>(driver, call, call.input("x"), call.output("y"), DrawMask::of(call));
}

template <class T>
void dropout_gradient(Driver& driver, const Call& call) {
  if (!call.flag("is_test") && call.real("p") == 1) {
    transfer(driver, call.inputs("dy"), call.outputs("dx"), {}, Transfer::zero, Transfer::zero);
    return;
  }
  apply<T>(driver, call, call.input("dy"), call.output("dx"),
           ReadMask{input<std::uint8_t>(call, "mask")});
}

}  // namespace

void add_dropout(Operators& operators) {
  operators.add_floats(dropout_schema(), {dropout_forward<float>, dropout_forward<Float16>,
                                          dropout_forward<BFloat16>});
  operators.add_floats(dropout_grad_schema(), {dropout_gradient<float>, dropout_gradient<Float16>,
                                               dropout_gradient<BFloat16>});
}

}  // namespace kernelgate::xpu
