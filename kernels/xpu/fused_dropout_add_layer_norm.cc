// layer_norm, whose first pass makes each segment of the sum in local memory and drains a copy.
#include "kernelgate/ops/fused_dropout_add_layer_norm.h"
#include "kernels/xpu/layer_norm.h"
#include "kernels/xpu/masks.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct DropAndAdd {
  static constexpr int kBytesPerColumn = sizeof(float) + sizeof(T) + 1;

  Global<T> x;
  Global<T> residual;
  PerColumn<T> x_bias;
  Global<T> sum;
  /// Its mask is null in inference.
  DrawMask draw;
  float factor;

  /// Where x + x_bias overflows and the sum would not, it is made at half size.
  Vector kept_sum(const Vector& value, const Vector& offset, const Vector& rest) const {
    const Vector unit = select(is_finite(value + offset), Vector(1.0F), 0.5F);
    return fma(fma(value, unit, offset * unit), factor, rest * unit) / unit;
  }

  class Stager {
   public:
    Stager(Core& core, const DropAndAdd& source, int size)
        : core_(core), source_(source), offsets_(core, size) {}

    void stage_columns(Segment segment) { source_.x_bias.stage(core_, segment, offsets_); }

    void stage(std::int64_t first, int count, Local<T>& buffer) {
      Local<T> rests(core_, count);
      Local<std::uint8_t> kept(core_, count);
      buffer.fill(source_.x + first, count);
      rests.fill(source_.residual + first, count);
      if (source_.draw.mask) source_.draw(kept, first, count);
      for_each_vector(count, [&](At at) {
        const Vector rest = rests.load(at);
        const Vector all = source_.kept_sum(buffer.load(at), offsets_.load(at), rest);
        buffer.store(at, source_.draw.mask ? select(kept_lanes(kept, at), all, rest) : all);
      });
      buffer.drain(source_.sum + first, count);
    }

   private:
    Core& core_;
    const DropAndAdd& source_;
    Local<float> offsets_;
  };
};

template <class T>
void fused_forward(Driver& driver, const Call& call) {
  const DropAndAdd<T> source{
      input<T>(call, "x"),    input<T>(call, "residual"), PerColumn<T>::of(call, "x_bias", 0),
      output<T>(call, "sum"), DrawMask::of(call),         static_cast<float>(dropout_factor(call))};
  norm::normalize_rows<T>(driver, call, call.output("sum"), source);
}

}  // namespace

void add_fused_dropout_add_layer_norm(Operators& operators) {
  operators.add_floats(fused_dropout_add_layer_norm_schema(),
                       {fused_forward<float>, fused_forward<Float16>, fused_forward<BFloat16>});
}

}  // namespace kernelgate::xpu
