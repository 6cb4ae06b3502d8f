// Crossing all of dropout's axes with all of layer_norm's would make thousands of variants. Each
// has its own cases, so here those of dropout stand on one axis.
#include "verify/input_maker.h"
#include "verify/recipes/dropout.h"
#include "verify/recipes/layer_norm.h"
#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

const Axis kDropoutAxis{"p=0.1f",
                        "p=0",
                        "p=1",
                        "p=0.999f",
                        "is_test=true",
                        "mode=downgrade_in_infer",
                        "is_test=true/mode=downgrade_in_infer/p=0.1f"};

std::vector<Axis> forward_axes(DType dtype) {
  return {kDropoutAxis,
          with_compute_type({"", "no_x_bias", "no_scale/no_bias"}, dtype),
          {"seed=7", "data_in_all/seed=18446744073709551557/offset=12345678901234567"},
          {"begin_norm_axis=-1", "begin_norm_axis=0/epsilon=0"}};
}

void make_forward_inputs(InputMaker& make) {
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

std::vector<Axis> gradient_axes(DType dtype) {
  return {kDropoutAxis,
          with_compute_type({"", "no_scale", "data_down_dy"}, dtype),
          {"begin_norm_axis=-1", "no_dx_bias/no_dscale/no_dbias/begin_norm_axis=-1",
           "no_dresidual/no_dx/begin_norm_axis=0/epsilon=0.5"}};
}

void make_gradient_inputs(InputMaker& make) {
  make_norm_gradient_inputs(make);
  make_mask(make);
}

constexpr Traffic kTraffic{.storage = 4, .bytes = 1};

}  // namespace

Recipe fused_dropout_add_layer_norm_recipe() {
  return {.op = "fused_dropout_add_layer_norm",
          .layout = Layout::rows,
          .per_column = {"x_bias", "scale", "bias"},
          .switches = {"affine_in_compute", "huge_affine", "zeros_in_scale", "data_in_all"},
          .axes = forward_axes,
          .corners = {"3x4x5/normal/begin_norm_axis=-2", "5x293/near_overflow/data_in_all/p=0",
                      "3x40/near_overflow/data_in_all/is_test=true/mode=downgrade_in_infer/p=1",
                      "3x40/huge_mean/data_in_all/p=1", "3x40/constant/data_in_all/p=0"},
          .make_inputs = make_forward_inputs,
          .studies = {&rounding_bias_study(), &mask_statistics_study()},
          .factors = {"p"},
          .timed = {.traffic = kTraffic, .options = "no_x_bias"}};
}

Recipe fused_dropout_add_layer_norm_grad_recipe() {
  return {.op = "fused_dropout_add_layer_norm_grad",
          .layout = Layout::rows,
          .per_column = {"scale"},
          .switches = layer_norm_grad_recipe().switches,
          .axes = gradient_axes,
          .corners = {"3x4x5/normal/begin_norm_axis=-2", "3x40/normal/other_statistics",
                      "3x40/normal/no_dresidual/no_dx/no_dscale/no_dbias",
                      "3x40/normal/no_dresidual/no_dx_bias", "527x521/normal",
                      "65x40/subnormal/data_along_dy/p=0.999f", "65x40/subnormal/data_down_dy",
                      "65537x3/large_first/data_down_dy"},
          .make_inputs = make_gradient_inputs,
          .studies = {&rounding_bias_study()},
          .factors = {"p"},
          .timed = {.traffic = kTraffic}};
}

}  // namespace kernelgate::verify
