#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

const auto kClipAxes =
    in_every_type({{"max_norm=0.75", "max_norm=10", "max_norm=1e6", "max_norm=0.001f",
                    "max_norm=1e-40f", "max_norm=1e30f", "max_norm=inf"}});

}  // namespace

void add_clip_by_norm(Operators& operators) {
  operators.add(library_operator(
      clip_by_norm_schema(), {.storage = 3},
      {.dimensions = element_dimensions(),
       .reference = reference::clip_by_norm_reference(),
       .cases = {.axes = kClipAxes,
                 // The norm of the first two is 7.
                 .corners = {"100/constant/max_norm=6.999f", "100/constant/max_norm=7.001f",
                             "2x131071/large_square_first"},
                 .later_corners = {"131x263/nan_middle", "131x263/inf_middle",
                                   "131x263/unit_norm/max_norm=1", "3x40/tiny/max_norm=1e-7f"},
                 .multi_call_tests = {&rounding_bias_test(), &training_steps_test()},
                 .factors = {"max_norm"},
                 .huge = "max_norm=10000"}}));
}

}  // namespace kernelgate::verify
