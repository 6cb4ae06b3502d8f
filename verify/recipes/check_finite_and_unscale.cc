#include "verify/input_maker.h"
#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

std::vector<Axis> axes(DType dtype) {
  // The last two have a reciprocal that overflows, and one that is subnormal.
  const bool wide = dtype == DType::f64;
  return {{"scale=1000", "scale=65536", "scale=0.5", "scale=0.00002",
           wide ? "scale=1e-310" : "scale=1e-39", wide ? "scale=1.7e308" : "scale=3.3e38"},
          kListAxis};
}

void make_inputs(InputMaker& make) {
  make.data_list("xs");
  make.scalar("scale", make.compute(), 1000);
}

}  // namespace

Recipe check_finite_and_unscale_recipe() {
  return {.op = "check_finite_and_unscale",
          .switches = kListSwitches,
          .axes = axes,
          .rare = {"long_list"},
          // In the last, only the rounding to bf16 overflows.
          .corners = {"3x40/nan_last/scale=1", "3x40/nan_last/scale=1/in_place",
                      "3x40/nan_first/long_list", "3x40/near_overflow/scale=0.9975"},
          .make_inputs = make_inputs,
          .studies = {&rounding_bias_study(), &training_steps_study()},
          .factors = {"scale"},
          .timed = {.traffic = {.storage = 2}}};
}

}  // namespace kernelgate::verify
