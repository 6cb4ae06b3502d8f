#include "verify/input_maker.h"
#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

std::vector<Axis> axes(DType /*dtype*/) {
  return {{"max_norm=0.75", "max_norm=10", "max_norm=1e6", "max_norm=0.001f", "max_norm=1e-40f",
           "max_norm=1e30f", "max_norm=inf"}};
}

}  // namespace

Recipe clip_by_norm_recipe() {
  return {.op = "clip_by_norm",
          .axes = axes,
          // The norm of the first two is 7.
          .corners = {"100/constant/max_norm=6.999f", "100/constant/max_norm=7.001f",
                      "2x131071/large_square_first"},
          .make_inputs = [](InputMaker& make) { make.data("x", make.storage()); },
          .studies = {&rounding_bias_study(), &training_steps_study()},
          .factors = {"max_norm"},
          .huge = "max_norm=10000",
          .timed = {.traffic = {.storage = 3}}};
}

}  // namespace kernelgate::verify
