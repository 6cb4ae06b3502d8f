#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

std::vector<OptionChoices> unscale_axes(DType dtype) {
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

OptionChoices later_unscale_corners() {
  OptionChoices corners{"0/normal/no_tensors",
                        "2/inf_last/empty_last",
                        "2/inf_first/empty_first",
                        "3x40/normal/empty_first/empty_last/in_place",
                        "3x40/nan_last/long_list/data_last",
                        "3x40/inf_first/long_list/data_first",
                        "3x40/inf_last/many_tensors/data_last/empty_last",
                        "131x263/nan_middle",
                        "3x65537/inf_middle/few_tensors",
                        "321x64/inf_middle/tensor_per_row",
                        "3x40/normal/scale=1",
                        "3x40/normal/scale=16777216"};
  std::ranges::move(corners_at_each_batch("nan_last"), std::back_inserter(corners));
  return corners;
}

}  // namespace

void add_check_finite_and_unscale(Operators& operators) {
  operators.add(library_operator(
      check_finite_and_unscale_schema(), {.storage = 2},
      {.dimensions = element_dimensions(),
       .reference = reference::check_finite_and_unscale_reference(),
       .cases = {.switches = kListSwitches,
                 .axes = unscale_axes,
                 .rare = {"long_list"},
                 // In the last, only the rounding to bf16 overflows.
                 .corners = {"3x40/nan_last/scale=1", "3x40/nan_last/scale=1/in_place",
                             "3x40/nan_first/long_list", "3x40/near_overflow/scale=0.9975"},
                 .later_corners = later_unscale_corners(),
                 .make_inputs = make_unscale_inputs,
                 .multi_call_tests = {&rounding_bias_test(), &training_steps_test()},
                 .factors = {"scale"}}}));
}

}  // namespace kernelgate::verify
