#include "reference/native/native.h"

namespace kernelgate::reference {
namespace {

constexpr int kK = 6;

template <class Real>
void clip_by_norm(const Call& call, Expectations& expect) {
  const Values<Real> x(call.input("x"));
  const Real max_norm = call.real("max_norm");
  const Real squares = sum_of(x.size(), [&](std::int64_t i) { return square(x[i]); });
  const Real norm = square_root(squares);
  const Real factor = norm <= max_norm ? Real(1) : max_norm / norm;

  const auto& compute = compute_format<Real>(call);
  const auto square_at = [&](std::int64_t i) { return square(approximate(x[i])); };
  // A square root halves the relative error of its sum.
  const Magnitude<Real> roundings = plain_roundings(x.size(), compute.unit_roundoff, square_at) / 2;
  const auto exact_if_clear_by = [&](Magnitude<Real> k) {
    return norm <= max_norm * (1 - k * compute.unit_roundoff) ? Rule::exact : Rule::within_limit;
  };
  // Squares that underflow matter only to a tensor that is to be clipped.
  const bool at_edge = factor < Real(1)
                           ? compute.square_at_edge(approximate(squares)) ||
                                 (factor > Real(0) && factor < Real(compute.smallest_normal))
                           : compute.near_overflow(approximate(squares));
  const Rule strict = exact_if_clear_by(kK);
  const Rule standard = at_edge ? Rule::advisory : exact_if_clear_by(kK + roundings);

  NativeOutput y(call, expect, "y", {.k = kK, .to_storage = 1});
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const Real clipped = x[i] * factor;
    const Magnitude<Real> size = magnitude_of(clipped);
    y.add(clipped, {size, roundings * size, strict, standard});
  }
}

}  // namespace

Reference clip_by_norm_reference() {
  return {.instances = {clip_by_norm<Precise>, clip_by_norm<Extended>, clip_by_norm<double>}};
}

}  // namespace kernelgate::reference
