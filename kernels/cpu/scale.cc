// One pass. Where x + bias overflows and the result would not, the lane is redone at half size.
#include "kernelgate/ops/scale.h"
#include "kernels/cpu/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
void scale_then_add(const T* x, Output<T> y, Interval range, C scale, C bias) {
  transform(x, y, range,
            [=](Vector<C> value) HWY_ATTR { return fused(value, splat(scale), splat(bias)); });
}

template <class T, class C = Compute<T>>
void add_then_scale(const T* x, Output<T> y, Interval range, C scale, C bias) {
  transform(x, y, range, [=](Vector<C> value) HWY_ATTR {
    const Vector<C> sum = value + splat(bias);
    const auto overflowed = hn::IsInf(sum);
    if (HWY_LIKELY(hn::AllFalse(Tag<C>(), overflowed))) return sum * splat(scale);
    const Vector<C> half = fused(value, splat(C{0.5}), splat(bias / 2)) * splat(scale);
    return hn::IfThenElse(overflowed, half + half, sum * splat(scale));
  });
}

template <class T>
void scale_floats(Context& context, const Call& call) {
  using C = Compute<T>;
  const Tensor& x = call.input("x");
  const Output<T> y = output_to<T>(context, call.output("y"), x.data());
  const auto scale = static_cast<C>(call.real("scale"));
  const auto bias = static_cast<C>(call.real("bias"));
  const auto apply = call.flag("bias_after_scale") ? scale_then_add<T> : add_then_scale<T>;
  parallel_elements(context, x.elements(),
                    [&](Interval range) { apply(x.data<T>(), y, range, scale, bias); });
}

/// Highway multiplies neither 8-bit nor 64-bit lanes, so the compiler vectorises the lane loop.
template <class Bits>
void multiply_add_wrapping(const Bits* x, Output<Bits> y, Interval range, Bits factor, Bits term) {
  using Promoted = std::common_type_t<Bits, unsigned>;
  generate(y, range, [=](auto at) HWY_ATTR {
    Bits lanes[kLanes<Bits>];
    hn::StoreU(load_lanes(Tag<Bits>(), x, at), Tag<Bits>(), lanes);
#pragma omp simd
    for (std::int64_t lane = 0; lane < kLanes<Bits>; ++lane) {
      lanes[lane] = static_cast<Bits>(Promoted{lanes[lane]} * factor + term);
    }
    return hn::LoadU(Tag<Bits>(), lanes);
  });
}

/// Wrapping arithmetic gives the same bits for signed and unsigned types.
template <class Bits>
void scale_integers(Context& context, const Call& call) {
  const Tensor& x = call.input("x");
  const Output<Bits> y = output_to<Bits>(context, call.output("y"), x.data());
  const auto scale = static_cast<std::uint64_t>(call.integer("scale"));
  const auto bias = static_cast<std::uint64_t>(call.integer("bias"));
  const auto term = static_cast<Bits>(call.flag("bias_after_scale") ? bias : scale * bias);
  parallel_elements(context, x.elements(), [&](Interval range) {
    multiply_add_wrapping(x.data<Bits>(), y, range, static_cast<Bits>(scale), term);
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

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
