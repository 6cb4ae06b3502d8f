#include "kernels/ops/rows.h"
#include "reference/native/native.h"

namespace kernelgate::reference {
namespace {

/// A row's mean is kept as a value plus a correction, so that a huge one costs Magnitude<Real>
/// nothing.
template <class Real>
struct Moments {
  Real mean;
  Real correction;
  Real variance;

  Real distance(const Real& x) const { return (x - mean) - correction; }
};

template <class Real>
Moments<Real> moments_of(const Values<Real>& x, std::int64_t first, std::int64_t width) {
  const auto average = [&](auto term) {
    return sum_of(width, [&](std::int64_t column) { return term(x[first + column]); }) /
           static_cast<Magnitude<Real>>(width);
  };
  Moments<Real> row;
  row.mean = average([](const Real& v) { return v; });
  row.correction = average([&](const Real& v) { return v - row.mean; });
  row.variance = average([&](const Real& v) { return square(row.distance(v)); });
  return row;
}

template <class Real>
void layer_norm(const Call& call, Expectations& expect) {
  const Rows rows = normalized_rows(call);
  const Values<Real> x(call.input("x"));
  const Values<Real> scale(call.inputs("scale"), 1);
  const Values<Real> bias(call.inputs("bias"), 0);
  const Real epsilon = call.real("epsilon");
  const auto& compute = compute_format<Real>(call);
  NativeOutput y(call, expect, "y", {.k = 10, .to_storage = 2});
  NativeOutput mean(call, expect, "mean", {.k = 7});
  NativeOutput variance(call, expect, "variance", {.k = 12});

  for (std::int64_t first = 0; first < x.size(); first += rows.width) {
    const Moments<Real> row = moments_of(x, first, rows.width);
    const Real s = Real(1) / square_root(row.variance + epsilon);

    const auto element = [&](std::int64_t column) { return approximate(x[first + column]); };
    const auto squared_distance = [&](std::int64_t column) {
      return square(approximate(row.distance(x[first + column])));
    };
    const Magnitude<Real> roundings =
        std::max(plain_roundings(rows.width, compute.unit_roundoff, element),
                 plain_roundings(rows.width, compute.unit_roundoff, squared_distance));
    const Magnitude<Real> spread = approximate(row.variance);
    const Magnitude<Real> sigma = std::sqrt(spread);
    const Magnitude<Real> mean_size = magnitude_of(row.mean) + sigma;
    // At `standard` the mean is a plain sum, and its error reaches the variance: squared in a
    // second pass, or times σ in Welford's method.
    const Magnitude<Real> mean_slack = (roundings + 1) * mean_size;
    const Magnitude<Real> variance_slack =
        mean_slack * (sigma + compute.unit_roundoff * mean_slack);
    const Magnitude<Real> divisor = spread + approximate(epsilon);
    const auto width = static_cast<Magnitude<Real>>(rows.width);
    const Rule standard =
        advisory_if(compute.near_overflow(width * std::max(mean_size, spread)) ||
                    compute.near_overflow(width * compute.unit_roundoff * variance_slack));
    // A variance of 0 may be within its own limit, and y is then 0/0 unless there is an epsilon.
    const bool may_divide_by_zero =
        approximate(epsilon) == 0 && spread <= compute.unit_roundoff * variance_slack;
    const Rule standard_y =
        may_divide_by_zero || compute.square_at_edge(divisor) ? Rule::advisory : standard;

    if (std::isfinite(approximate(row.mean))) {
      mean.add(row.mean + row.correction, {mean_size, mean_slack, Rule::within_limit, standard});
    } else {
      mean.add(row.mean, {.strict = Rule::not_finite, .standard = Rule::not_finite});
    }
    variance.add(row.variance, {spread, variance_slack, Rule::within_limit, standard});

    if (!call.has_output("y")) continue;
    const Magnitude<Real> s_size = magnitude_of(s);
    const Magnitude<Real> s_slack = variance_slack / divisor;
    for (std::int64_t column = 0; column < rows.width; ++column) {
      const Real gain = scale[column];
      const Real offset = bias[column];
      const Real distance = row.distance(x[first + column]);
      const Magnitude<Real> unit = magnitude_of(gain) * s_size;
      const Magnitude<Real> product = unit * magnitude_of(distance);
      y.add(gain * (distance * s) + offset,
            {.magnitude = product + unit * sigma + magnitude_of(offset),
             .slack = unit * mean_slack + product * s_slack,
             .standard = compute.near_overflow(product) ? Rule::advisory : standard_y});
    }
  }
}

}  // namespace

Reference layer_norm_reference() {
  return {.instances = {layer_norm<Precise>, layer_norm<Extended>, layer_norm<double>}};
}

}  // namespace kernelgate::reference
