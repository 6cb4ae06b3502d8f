#include "kernelgate/ops/layer_norm.h"
#include "reference/native/dropout.h"
#include "reference/native/layer_norm_grad.h"

namespace kernelgate::reference {
namespace {

using norm_gradient::differentiate;
using norm_gradient::standard_rule;

template <class Number>
constexpr Number kNan = std::numeric_limits<Number>::quiet_NaN();

template <class Real>
void expect_sum(const Call& call, NativeOutput sum) {
  const std::int64_t width = normalized_rows(call).width;
  const Values<Real> x(call.input("x"));
  const Values<Real> residual(call.input("residual"));
  const Values<Real> x_bias(call.inputs("x_bias"), 0);
  const Dropping<Real> dropping(call, call.outputs("mask"));
  const auto& compute = compute_format<Real>(call);
  const Magnitude<Real> factor = approximate(dropping.factor());

  for (std::int64_t i = 0; i < x.size(); ++i) {
    const Real offset = x_bias[i % width];
    const Magnitude<Real> size = magnitude_of(x[i]) + magnitude_of(offset);
    Allowance<Magnitude<Real>> allowance{
        .magnitude = magnitude_of(residual[i]) + (dropping.drops(i) ? 0 : size * factor),
        .standard = advisory_if(compute.near_overflow(std::max(size, size * factor)))};
    if (!dropping.drops(i)) {
      sum.add(residual[i] + (x[i] + offset) * dropping.factor(), allowance);
      continue;
    }
    if (!std::isfinite(size)) allowance.convention = kNan<Magnitude<Real>>;
    sum.add(residual[i], allowance);
  }
}

template <class Real>
void forward(const Call& call, Expectations& expect) {
  if (!call.flag("is_test")) draw_mask(call, {call, expect, "mask"});
  expect_sum<Real>(call, {call, expect, "sum", {.k = 6, .to_storage = 3}});
  Call norm(layer_norm_schema());
  norm.set_input("x", call.output("sum"))
      .set_input("scale", call.inputs("scale"))
      .set_input("bias", call.inputs("bias"))
      .set_attribute("epsilon", call.real("epsilon"))
      .set_attribute("begin_norm_axis", call.integer("begin_norm_axis"))
      .set_output("y", call.outputs("y"));
  layer_norm_reference().in<Real>()(norm, expect);
}

/// One column's sum of dx, in which each term counts as at least C's smallest normal.
template <class Real>
struct BiasSum {
  Sum<Real> sum;
  PlainSum<Magnitude<Real>> plain;
  Magnitude<Real> size = 0;
  Magnitude<Real> slack = 0;
  bool advisory = false;
  bool at_edge = false;
  bool drops_nan = false;
};

template <class Real>
void gradient(const Call& call, Expectations& expect) {
  using Number = Magnitude<Real>;
  const Rows rows = normalized_rows(call);
  const Dropping<Real> dropping(call, call.inputs("mask"));
  const auto& compute = compute_format<Real>(call);
  const Number factor = approximate(dropping.factor());
  NativeOutput dresidual(call, expect, "dresidual", {.k = norm_gradient::kDxK});
  NativeOutput dx(call, expect, "dx", {.k = 16, .to_storage = 1});
  std::vector<BiasSum<Real>> columns(rows.width);

  std::int64_t index = 0;
  const auto take = [&](const Real& unmasked, const Allowance<Number>& of_norm) {
    dresidual.add(unmasked, of_norm);
    BiasSum<Real>& column = columns[index % rows.width];
    const bool overflows = compute.near_overflow(of_norm.magnitude * factor);
    const bool at_edge = overflows || of_norm.standard == Rule::advisory;
    column.at_edge = column.at_edge || at_edge;
    if (dropping.drops(index++)) {
      const bool is_nan = at_edge || !std::isfinite(approximate(unmasked));
      column.drops_nan = column.drops_nan || is_nan;
      column.plain.add(0);
      dx.add(Number{0}, exact(is_nan ? std::optional(kNan<Number>) : std::nullopt));
      return;
    }
    const Real value = unmasked * dropping.factor();
    const bool advisory = overflows || of_norm.strict == Rule::advisory;
    // A kernel that multiplies dresidual by the factor magnifies its underflow.
    const Allowance<Number> allowance{of_norm.magnitude * factor,
                                      (of_norm.slack + compute.smallest_normal) * factor,
                                      advisory_if(advisory), standard_rule(value, at_edge)};
    dx.add(value, allowance);
    column.sum.add(value);
    column.plain.add(approximate(value));
    column.size += std::max(allowance.magnitude, compute.smallest_normal);
    column.slack += allowance.slack;
    column.advisory = column.advisory || advisory;
  };
  differentiate<Real>(call, call.input("sum"), expect, std::optional(take));

  NativeOutput dx_bias(call, expect, "dx_bias", {.k = 16, .to_storage = 1});
  for (const BiasSum<Real>& column : columns) {
    const bool advisory = column.advisory || compute.near_overflow(column.size);
    dx_bias.add(
        column.sum.value(),
        {column.size, column.slack + column.plain.roundings(compute.unit_roundoff) * column.size,
         advisory_if(advisory), standard_rule(column.sum.value(), advisory || column.at_edge),
         column.drops_nan ? std::optional(kNan<Number>) : std::nullopt});
  }
}

}  // namespace

Reference fused_dropout_add_layer_norm_reference() {
  return {.given = {"mask", "sum"},
          .random = {"mask"},
          .instances = {forward<Precise>, forward<Extended>, forward<double>}};
}

Reference fused_dropout_add_layer_norm_grad_reference() {
  return {.instances = {gradient<Precise>, gradient<Extended>, gradient<double>}};
}

}  // namespace kernelgate::reference
