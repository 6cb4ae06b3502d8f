#include "reference/native/native.h"

namespace kernelgate::reference {
namespace {

struct Extremes {
  bool all_finite = true;
  double largest = 0;
};

Extremes extremes_of(std::span<const Tensor> list) {
  Extremes extremes;
  for (const Tensor& tensor : list) {
    for (std::int64_t i = 0; i < tensor.elements(); ++i) {
      const double size = std::abs(read<double>(tensor, i));
      extremes.all_finite = extremes.all_finite && std::isfinite(size);
      extremes.largest = std::max(extremes.largest, size);
    }
  }
  return extremes;
}

template <class Real>
void unscale(const Call& call, Expectations& expect) {
  const std::span<const Tensor> xs = call.inputs("xs");
  const Real scale = scalar<Real>(call, "scale");
  const Extremes inputs = extremes_of(xs);
  const bool overflows =
      !std::isfinite(format_of(call.dtype()).round(inputs.largest / approximate(scale)));

  const Magnitude<Real> inverse = 1 / magnitude_of(scale);
  const auto& compute = compute_format<Real>(call);
  Rule standard = advisory_if(inverse < compute.smallest_normal || compute.near_overflow(inverse));
  if ((!inputs.all_finite || overflows) && read(call.output("found_infinite"), 0) == 1) {
    standard = Rule::unspecified;
  }
  for (std::size_t member = 0; member < xs.size(); ++member) {
    const Values<Real> x(xs[member]);
    NativeOutput y(call, expect, "ys", {.k = 3}, member);
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const Real quotient = x[i] / scale;
      y.add(quotient, {.magnitude = magnitude_of(quotient), .standard = standard});
    }
  }

  const bool found = !inputs.all_finite || !extremes_of(call.outputs("ys")).all_finite;
  Allowance<double> flag = exact<double>();
  if (inputs.all_finite && (found || overflows)) flag.convention = found ? 0 : 1;
  NativeOutput(call, expect, "found_infinite").add(found ? 1.0 : 0.0, flag);
}

}  // namespace

Reference check_finite_and_unscale_reference() {
  return {.given = {"ys", "found_infinite"},
          .instances = {unscale<Precise>, unscale<Extended>, unscale<double>}};
}

}  // namespace kernelgate::reference
