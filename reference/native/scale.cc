#include "reference/native/native.h"

namespace kernelgate::reference {
namespace {

void scale_integers(const Call& call, NativeOutput& y) {
  const Values<Extended> x(call.input("x"));
  const int bits = static_cast<int>(8 * size_of(call.dtype()));
  const Extended modulus = std::ldexp(Extended{1}, bits);
  const auto scale = static_cast<std::uint64_t>(call.integer("scale"));
  const auto bias = static_cast<std::uint64_t>(call.integer("bias"));
  const bool bias_after_scale = call.flag("bias_after_scale");
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const auto v = static_cast<std::uint64_t>(static_cast<std::int64_t>(x[i]));
    const std::uint64_t wrapped = bias_after_scale ? scale * v + bias : scale * (v + bias);
    const auto residue = static_cast<Extended>(wrapped & (~std::uint64_t{0} >> (64 - bits)));
    const bool negative = call.dtype() != DType::u8 && residue >= modulus / 2;
    y.add(negative ? residue - modulus : residue, exact<Extended>());
  }
}

template <class Real>
void scale(const Call& call, Expectations& expect) {
  NativeOutput y(call, expect, "y", {.k = 3, .to_storage = 3});
  if (!is_float(call.dtype())) {
    scale_integers(call, y);
    return;
  }
  const Values<Real> x(call.input("x"));
  const Real scale = call.real("scale");
  const Real bias = call.real("bias");
  const bool bias_after_scale = call.flag("bias_after_scale");
  const Magnitude<Real> bias_term = magnitude_of(bias_after_scale ? bias : scale * bias);
  const auto& compute = compute_format<Real>(call);
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const Real v = x[i];
    const Real intermediate = bias_after_scale ? scale * v : v + bias;
    y.add(bias_after_scale ? intermediate + bias : scale * intermediate,
          {.magnitude = magnitude_of(scale) * magnitude_of(v) + bias_term,
           .standard = advisory_if(compute.near_overflow(magnitude_of(intermediate)))});
  }
}

}  // namespace

Reference scale_reference() {
  return {.instances = {scale<Precise>, scale<Extended>, scale<double>}};
}

}  // namespace kernelgate::reference
