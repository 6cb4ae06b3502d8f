// The scalar unit draws a tile's mask into local memory, and the vector unit applies it. A tile is
// whole vectors, so it starts on a Philox block.
#include "kernels/core/philox.h"
#include "kernels/ops/dropout_factor.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/tiles.h"
#include "kernels/xpu/transfer.h"

namespace kernelgate::xpu {
namespace {

struct Multiply {
  float factor;

  Vector operator()(const Vector& x) const { return x * factor; }
};

/// Makes the mask, and stores it.
struct DrawMask {
  philox::Stream random;
  std::uint32_t threshold;
  Global<std::uint8_t> mask;

  void operator()(Local<std::uint8_t>& kept, std::int64_t first, int count) const {
    constexpr int kFields = philox::kFieldsPerBlock;
    for (int start = 0; start < count; start += kFields) {
      const unsigned bits = philox::keep_bits(random, threshold, (first + start) / kFields);
      for (int field = 0; field < kFields; ++field) {
        kept.set(start + field, bits >> field & 1);
      }
    }
    kept.drain(mask + first, count);
  }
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
        Mask keep{};
        for (int lane = 0; lane < at.count; ++lane) {
          keep[lane] = kept.get(at.index + lane) != 0;
        }
        // Selecting, where multiplying by the mask would not, clears a NaN.
        values.store(at, select(keep, values.load(at) * factor, 0.0F));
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
void forward(Driver& driver, const Call& call) {
  const DrawMask draw{{static_cast<std::uint64_t>(call.integer("seed")),
                       static_cast<std::uint64_t>(call.integer("offset"))},
                      philox::keep_threshold(call.real("p")),
                      output<std::uint8_t>(call, "mask")};
  apply<T>(driver, call, call.input("x"), call.output("y"), draw);
}

template <class T>
void gradient(Driver& driver, const Call& call) {
  if (!call.flag("is_test") && call.real("p") == 1) {
    transfer(driver, call.inputs("dy"), call.outputs("dx"), {}, Transfer::zero, Transfer::zero);
    return;
  }
  apply<T>(driver, call, call.input("dy"), call.output("dx"),
           ReadMask{input<std::uint8_t>(call, "mask")});
}

}  // namespace

void add_dropout(Operators& operators) {
  operators.add_floats(dropout_schema(), {forward<float>, forward<Float16>, forward<BFloat16>});
  operators.add_floats(dropout_grad_schema(),
                       {gradient<float>, gradient<Float16>, gradient<BFloat16>});
}

}  // namespace kernelgate::xpu
