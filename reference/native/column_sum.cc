#include <vector>

#include "reference/native/native.h"

namespace kernelgate::reference {
namespace {

template <class Real>
void column_sum(const Call& call, Expectations& expect) {
  const Values<Real> x(call.input("x"));
  const std::int64_t columns = call.input("x").shape()[1];
  std::vector<Sum<Real>> sums(columns);
  std::vector<PlainSum<Magnitude<Real>>> plain_sums(columns);
  std::vector<Magnitude<Real>> sizes(columns);
  for (std::int64_t i = 0; i < x.size(); i += columns) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const Real term = x[i + column];
      sums[column].add(term);
      plain_sums[column].add(approximate(term));
      sizes[column] += magnitude_of(term);
    }
  }
  const auto& compute = compute_format<Real>(call);
  NativeOutput y(call, expect, "y", {.k = 9});
  for (std::int64_t column = 0; column < columns; ++column) {
    y.add(sums[column].value(),
          {.magnitude = sizes[column],
           .slack = plain_sums[column].roundings(compute.unit_roundoff) * sizes[column],
           .standard = advisory_if(compute.near_overflow(sizes[column]))});
  }
}

}  // namespace

Reference column_sum_reference() {
  return {.instances = {column_sum<Precise>, column_sum<Extended>, column_sum<double>}};
}

}  // namespace kernelgate::reference
