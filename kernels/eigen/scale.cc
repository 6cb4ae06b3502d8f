#include "kernelgate/ops/scale.h"
#include "kernels/eigen/arrays.h"
#include "kernels/eigen/backend.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void scale_floats(Context& context, const Call& call) {
  const auto scale = static_cast<Compute<T>>(call.real("scale"));
  const auto bias = static_cast<Compute<T>>(call.real("bias"));
  const bool bias_after_scale = call.flag("bias_after_scale");
  const Tensor& x = call.input("x");
  const Tensor& y = call.output("y");
  for_each_block(context, x.elements(), [&](Interval range) {
    if (bias_after_scale) {
      store<T>(y, range, scale * load<T>(x, range) + bias);
    } else {
      store<T>(y, range, scale * (load<T>(x, range) + bias));
    }
  });
}

/// Unsigned arithmetic wraps, and gives the bits that signed arithmetic should.
template <class Bits>
void scale_integers(Context& context, const Call& call) {
  using Promoted = std::common_type_t<Bits, unsigned>;
  const auto scale = static_cast<Promoted>(call.integer("scale"));
  const auto bias = static_cast<Promoted>(call.integer("bias"));
  const Promoted term = call.flag("bias_after_scale") ? bias : scale * bias;
  const Tensor& x = call.input("x");
  const Tensor& y = call.output("y");
  for_each_block(context, x.elements(), [&](Interval range) {
    store<Bits>(y, range, scale * mapped<Bits>(x, range).template cast<Promoted>() + term);
  });
}

}  // namespace

void add_scale(Backend& backend) {
  const Schema& schema = scale_schema();
  add_float_kernels(
      backend, schema,
      {scale_floats<float>, scale_floats<double>, scale_floats<Float16>, scale_floats<BFloat16>});
  backend.add_kernel(schema, DType::i8, scale_integers<std::uint8_t>);
  backend.add_kernel(schema, DType::u8, scale_integers<std::uint8_t>);
  backend.add_kernel(schema, DType::i16, scale_integers<std::uint16_t>);
  backend.add_kernel(schema, DType::i32, scale_integers<std::uint32_t>);
  backend.add_kernel(schema, DType::i64, scale_integers<std::uint64_t>);
}

}  // namespace kernelgate::eigen
