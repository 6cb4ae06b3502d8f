#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

std::vector<OptionChoices> scale_axes(DType dtype) {
  const OptionChoices order{"", "bias_after_scale=false"};
  if (!is_float(dtype)) {
    return {{"scale=3/bias=-7", "", "scale=-2.75/bias=100.5", "scale=0/bias=255",
             "scale=9007199254740993/bias=-9223372036854775807"},
            order};
  }
  return {{"scale=1.7f/bias=-0.3f", "", "scale=65536", "scale=0/bias=2",
           "scale=-1e-30f/bias=1e-38f", "scale=2/bias=-3e38f", "scale=0.25/bias=3e38f"},
          order};
}

/// A shortcut for one attribute's usual value may forget another attribute.
std::vector<OptionChoices> scale_fast_paths(DType dtype) {
  return {{"", "scale=1", "scale=0", "scale=-1", is_float(dtype) ? "scale=0.5" : "scale=16777217"},
          {"", "bias=0"},
          {"", "bias_after_scale=false"}};
}

}  // namespace

void add_scale(Operators& operators) {
  operators.add(
      library_operator(scale_schema(), {.storage = 2},
                       {.dimensions = element_dimensions(),
                        .reference = reference::scale_reference(),
                        .cases = {.axes = scale_axes,
                                  .later_corners = {"3x40/nan_last/scale=0/bias=0",
                                                    "3x40/normal/scale=1.0000002f/bias=0"},
                                  .fast_path_axes = scale_fast_paths,
                                  .factors = {"scale", "bias"},
                                  .huge = ""},
                        .benchmark = {.headline = true}}));
}

}  // namespace kernelgate::verify
