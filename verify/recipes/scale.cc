#include "verify/input_maker.h"
#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

std::vector<Axis> axes(DType dtype) {
  const Axis order{"", "bias_after_scale=false"};
  if (!is_float(dtype)) {
    return {{"scale=3/bias=-7", "", "scale=-2.75/bias=100.5", "scale=0/bias=255",
             "scale=9007199254740993/bias=-9223372036854775807"},
            order};
  }
  return {{"scale=1.7f/bias=-0.3f", "", "scale=65536", "scale=0/bias=2",
           "scale=-1e-30f/bias=1e-38f", "scale=2/bias=-3e38f", "scale=0.25/bias=3e38f"},
          order};
}

}  // namespace

Recipe scale_recipe() {
  return {.op = "scale",
          .axes = axes,
          .make_inputs = [](InputMaker& make) { make.data("x", make.storage()); },
          .studies = {&rounding_bias_study()},
          .factors = {"scale", "bias"},
          .huge = "",
          .timed = {.traffic = {.storage = 2}, .headline = true}};
}

}  // namespace kernelgate::verify
