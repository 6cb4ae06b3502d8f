// One pass. Where x + bias overflows, the result is found from half of each.
#include "kernelgate/ops/scale.h"
#include "kernels/ops/wrapping_scale.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/tiles.h"

namespace kernelgate::xpu {
namespace {

struct ScaleThenAdd {
  float scale;
  float bias;

  Vector operator()(const Vector& x) const { return fma(x, scale, bias); }
};

struct AddThenScale {
  float scale;
  float bias;

  Vector operator()(const Vector& x) const {
    const Vector sum = x + bias;
    return select(is_finite(sum), sum * scale, fma(x, 0.5F, bias / 2) * scale * 2.0F);
  }
};

template <class T>
void scale_floats(Driver& driver, const Call& call) {
  const auto scale = static_cast<float>(call.real("scale"));
  const auto bias = static_cast<float>(call.real("bias"));
  if (call.flag("bias_after_scale")) {
    transform<T>(driver, call.input("x"), call.output("y"), ScaleThenAdd{scale, bias});
  } else {
    transform<T>(driver, call.input("x"), call.output("y"), AddThenScale{scale, bias});
  }
}

template <class Bits>
void scale_integers(Driver& driver, const Call& call) {
  transform<Bits>(driver, call.input("x"), call.output("y"), WrappingScale<Bits>::of(call));
}

}  // namespace

void add_scale(Operators& operators) {
  const Schema& schema = scale_schema();
  operators.add_floats(schema,
                       {scale_floats<float>, scale_floats<Float16>, scale_floats<BFloat16>});
  operators.add(schema, DType::i8, scale_integers<std::uint8_t>);
  operators.add(schema, DType::u8, scale_integers<std::uint8_t>);
  operators.add(schema, DType::i16, scale_integers<std::uint16_t>);
  operators.add(schema, DType::i32, scale_integers<std::uint32_t>);
  operators.add(schema, DType::i64, scale_integers<std::uint64_t>);
}

}  // namespace kernelgate::xpu
