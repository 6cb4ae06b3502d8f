// Crossing all of dropout's axes with all of layer_norm's would make thousands of variants. Each
// has its own cases, so here those of dropout stand on one axis.
#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

const OptionChoices kDropoutAxis{"p=0.1f",
                                 "p=0",
                                 "p=1",
                                 "p=0.999f",
                                 "is_test=true",
                                 "mode=downgrade_in_infer",
                                 "is_test=true/mode=downgrade_in_infer/p=0.1f"};

std::vector<OptionChoices> fused_axes(DType dtype) {
  return {kDropoutAxis,
          with_compute_type({"", "no_x_bias", "no_scale/no_bias"}, dtype),
          {"seed=7", "data_in_all/seed=18446744073709551557/offset=12345678901234567"},
          {"begin_norm_axis=-1", "begin_norm_axis=0/epsilon=0"}};
}

const OptionChoices kDropoutFastPaths{"", "p=0", "is_test=true", "mode=downgrade_in_infer"};

std::vector<OptionChoices> fused_fast_paths(DType dtype) {
  return {kDropoutFastPaths,
          with_compute_type({"", "no_scale", "no_bias", "no_scale/no_bias"}, dtype),
          {"", "no_x_bias"}};
}

void make_fused_inputs(InputMaker& make) {
  const std::int64_t width = rows_of(make).width;
  const TensorType row{make.storage(), {width}};
  const auto normal = [](double z) { return z; };
  make.data("x", make.storage(), Runs{width});
  if (make.has("data_in_all")) {
    make.data("residual", make.storage(), Runs{width});
    make.custom("x_bias", row.dtype,
                [&](std::uint64_t key) { return generate(row, make.pattern(), Runs{width}, key); });
  } else {
    make.random("residual", {make.storage(), make.shape()}, normal);
    make.random("x_bias", row, normal);
  }
  make_scale(make);
  make_affine(make, "bias", normal);
}

std::vector<OptionChoices> fused_grad_axes(DType dtype) {
  return {kDropoutAxis,
          with_compute_type({"", "no_scale", "data_down_dy"}, dtype),
          {"begin_norm_axis=-1", "no_dx_bias/no_dscale/no_dbias/begin_norm_axis=-1",
           "no_dresidual/no_dx/begin_norm_axis=0/epsilon=0.5"}};
}

std::vector<OptionChoices> fused_grad_fast_paths(DType dtype) {
  return {kDropoutFastPaths,
          with_compute_type({"", "no_scale"}, dtype),
          {"", "no_dresidual", "no_dx"},
          {"", "no_dx_bias"},
          {"", "no_dscale"},
          {"", "no_dbias"}};
}

void make_fused_grad_inputs(InputMaker& make) {
  make_norm_gradient_inputs(make);
  make_mask(make);
}

constexpr Traffic kFusedTraffic{.storage = 4, .bytes = 1};

}  // namespace

void add_fused_dropout_add_layer_norm(Operators& operators) {
  operators.add(library_operator(
      fused_dropout_add_layer_norm_schema(), kFusedTraffic,
      {.dimensions = row_dimensions("begin_norm_axis", {"x_bias", "scale", "bias"}),
       .reference = reference::fused_dropout_add_layer_norm_reference(),
       .cases =
           {.switches = {"affine_in_compute", "huge_affine", "zeros_in_scale", "data_in_all"},
            .axes = fused_axes,
            .corners = {"3x4x5/normal/begin_norm_axis=-2", "5x293/near_overflow/data_in_all/p=0",
                        "3x40/near_overflow/data_in_all/is_test=true/mode=downgrade_in_infer/p=1",
                        "3x40/huge_mean/data_in_all/p=1", "3x40/constant/data_in_all/p=0"},
            .later_corners = kManyRowCorners,
            .fast_path_axes = fused_fast_paths,
            .make_inputs = make_fused_inputs,
            .multi_call_tests = {&rounding_bias_test(), &mask_statistics_test()},
            .factors = {"p"}},
       .benchmark = {.options = "no_x_bias"}}));
  operators.add(library_operator(
      fused_dropout_add_layer_norm_grad_schema(), kFusedTraffic,
      {.dimensions = row_dimensions("begin_norm_axis", {"scale"}),
       .reference = reference::fused_dropout_add_layer_norm_grad_reference(),
       .cases = {.switches = kNormGradientSwitches,
                 .axes = fused_grad_axes,
                 .corners = {"3x4x5/normal/begin_norm_axis=-2", "3x40/normal/other_statistics",
                             "3x40/normal/no_dresidual/no_dx/no_dscale/no_dbias",
                             "3x40/normal/no_dresidual/no_dx_bias", "527x521/normal",
                             "65x40/subnormal/data_along_dy/p=0.999f",
                             "65x40/subnormal/data_down_dy", "65537x3/large_first/data_down_dy"},
                 .later_corners = kManyRowCorners,
                 .fast_path_axes = fused_grad_fast_paths,
                 .make_inputs = make_fused_grad_inputs,
                 .factors = {"p"}}}));
}

}  // namespace kernelgate::verify
