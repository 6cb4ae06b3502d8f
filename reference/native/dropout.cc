#include "reference/native/dropout.h"

#include "reference/numbers/philox.h"

namespace kernelgate::reference {
namespace {

/// `dropped_nan` is what `standard` also accepts for a dropped NaN or infinity.
template <class Real>
void apply(const Call& call, const Tensor& input, std::span<const Tensor> mask, NativeOutput output,
           std::optional<Magnitude<Real>> dropped_nan) {
  const Values<Real> v(input);
  const Dropping<Real> dropping(call, mask);
  for (std::int64_t i = 0; i < v.size(); ++i) {
    if (dropping.drops(i)) {
      auto zero = exact<Magnitude<Real>>();
      if (!std::isfinite(read<double>(input, i))) zero.convention = dropped_nan;
      output.add(Magnitude<Real>{0}, zero);
    } else {
      const Real result = v[i] * dropping.factor();
      output.add(result, {.magnitude = magnitude_of(result)});
    }
  }
}

template <class Real>
void dropout(const Call& call, Expectations& expect) {
  if (!call.flag("is_test")) draw_mask(call, {call, expect, "mask"});
  apply<Real>(call, call.input("x"), call.outputs("mask"),
              {call, expect, "y", {.k = 4, .to_storage = 1}}, std::nullopt);
}

template <class Real>
void dropout_grad(const Call& call, Expectations& expect) {
  apply<Real>(call, call.input("dy"), call.inputs("mask"),
              {call, expect, "dx", {.k = 4, .to_storage = 1}},
              std::numeric_limits<Magnitude<Real>>::quiet_NaN());
}

}  // namespace

void draw_mask(const Call& call, NativeOutput mask) {
  const double p = call.real("p");
  const auto seed = static_cast<std::uint64_t>(call.integer("seed"));
  const auto offset = static_cast<std::uint64_t>(call.integer("offset"));
  const std::int64_t count = call.input("x").elements();
  mask.drawn_with_chance(1 - p);
  Allowance<double> allowance = exact<double>();
  PhiloxWords coarse{};
  PhiloxWords fine{};
  for (std::int64_t i = 0; i < count; ++i) {
    if (i % 8 == 0) {
      coarse = philox(seed, i / 8, offset);
      fine = philox(seed, i / 8 + (std::uint64_t{1} << 63), offset);
    }
    const auto field = [i](const PhiloxWords& words) {
      return i % 2 == 0 ? words[i % 8 / 2] % 65536 : words[i % 8 / 2] / 65536;
    };
    const double uniform = static_cast<double>(field(coarse) << 8 | field(fine) >> 8) / 0x1p24;
    const double kept = uniform >= p ? 1 : 0;
    // Another generator may decide the other way.
    if (p > 0 && p < 1) allowance.convention = 1 - kept;
    mask.add(kept, allowance);
  }
}

Reference dropout_reference() {
  return {.given = {"mask"},
          .random = {"mask"},
          .instances = {dropout<Precise>, dropout<Extended>, dropout<double>}};
}

Reference dropout_grad_reference() {
  return {.instances = {dropout_grad<Precise>, dropout_grad<Extended>, dropout_grad<double>}};
}

}  // namespace kernelgate::reference
