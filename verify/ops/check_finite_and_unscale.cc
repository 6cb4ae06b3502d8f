#include "verify/ops/parts.h"

namespace kernelgate::verify {
namespace {

std::vector<Axis> unscale_axes(DType dtype) {
  // The last two have a reciprocal that overflows, and one that is subnormal.
  const bool wide = dtype == DType::f64;
  return {{"scale=1000", "scale=65536", "scale=0.5", "scale=0.00002",
           wide ? "scale=1e-310" : "scale=1e-39", wide ? "scale=1.7e308" : "scale=3.3e38"},
          kListAxis};
}

void make_unscale_inputs(InputMaker& make) {
  make.data_list("xs");
  make.scalar("scale", make.compute(), 1000);
}

Operator check_finite_and_unscale_operator() {
  const Schema& schema = check_finite_and_unscale_schema();
  return {.schema = unowned(schema),
          .dimensions = element_dimensions(),
          .cost = per_element_cost(schema, {.storage = 2}),
          .reference = reference::check_finite_and_unscale_reference(),
          .cases = {.switches = kListSwitches,
                    .axes = unscale_axes,
                    .rare = {"long_list"},
                    // In the last, only the rounding to bf16 overflows.
                    .corners = {"3x40/nan_last/scale=1", "3x40/nan_last/scale=1/in_place",
                                "3x40/nan_first/long_list", "3x40/near_overflow/scale=0.9975"},
                    .make_inputs = make_unscale_inputs,
                    .studies = {&rounding_bias_study(), &training_steps_study()},
                    .factors = {"scale"}},
          .add_selftests = add_check_finite_and_unscale_selftests};
}

}  // namespace

void add_check_finite_and_unscale(Operators& operators) {
  operators.add(check_finite_and_unscale_operator());
}

}  // namespace kernelgate::verify
