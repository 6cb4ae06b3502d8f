#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

const OptionChoices kAxisAxis{"begin_norm_axis=-1", "begin_norm_axis=1", "begin_norm_axis=0"};
const OptionChoices kEpsilonAxis{"", "epsilon=0", "epsilon=0.5", "epsilon=1e-12f"};

/// A mean of zero would hide a wrong mean term.
double off_centre(double z) {
  return 0.5 + z;
}

std::vector<OptionChoices> norm_axes(DType dtype) {
  return {with_compute_type({"", "no_scale", "no_bias", "no_scale/no_bias", "huge_affine"}, dtype),
          kEpsilonAxis, kAxisAxis};
}

std::vector<OptionChoices> norm_fast_paths(DType dtype) {
  return {with_compute_type({"", "no_scale", "no_bias", "no_scale/no_bias"}, dtype),
          {"", "epsilon=0.5"}};
}

void make_norm_inputs(InputMaker& make) {
  make_main_input(make);
  make_scale(make);
  make_affine(make, "bias", [](double z) { return z; });
}

std::vector<OptionChoices> norm_grad_axes(DType dtype) {
  return {with_compute_type({"", "no_scale"}, dtype),
          {"", "data_along_dy", "data_down_dy"},
          {"", "no_dx", "no_dscale", "no_dbias", "no_dscale/no_dbias"},
          {"begin_norm_axis=-1", "begin_norm_axis=1/epsilon=0", "begin_norm_axis=0/epsilon=0.5"}};
}

std::vector<OptionChoices> norm_grad_fast_paths(DType dtype) {
  return {with_compute_type({"", "no_scale"}, dtype),
          {"", "no_dx", "no_dscale", "no_dbias", "no_dscale/no_dbias", "no_dx/no_dscale",
           "no_dx/no_dbias"}};
}

/// The mean and variance that a forward pass over x would hand on.
Tensors statistics_of(const CaseInputs& gradient) {
  const Call call = gradient.call();
  return forward_outputs("layer_norm",
                         {.tensors = {{"x", {call.input(call.schema().inputs.front().name)}}},
                          .attributes = {{"begin_norm_axis", call.integer("begin_norm_axis")}},
                          .left_out = {"y"}});
}

}  // namespace

OptionChoices with_compute_type(OptionChoices axis, DType dtype) {
  if (dtype != compute_type(dtype)) axis.emplace_back("affine_in_compute");
  return axis;
}

Rows rows_of(const InputMaker& make) {
  return {make.sizes().at("rows"), make.sizes().at("columns")};
}

Shape row_shape(const InputMaker& make) {
  return Shape(make.shape().extents().first(make.shape().rank() - 1));
}

void make_affine(InputMaker& make, std::string_view name, double (*ordinary)(double)) {
  const TensorType type{make.has("affine_in_compute") ? make.compute() : make.storage(),
                        {rows_of(make).width}};
  if (!make.has("huge_affine")) {
    make.random(name, type, ordinary);
    return;
  }
  make.custom(name, type.dtype, [&](std::uint64_t key) {
    return generate(type, pattern_named(type.dtype, "near_overflow"), {}, key);
  });
}

void make_scale(InputMaker& make) {
  make_affine(
      make, "scale",
      make.has("zeros_in_scale") ? +[](double z) { return std::max(z, 0.0); }
                                 : [](double z) { return 1 + z / 2; });
}

void make_normalized_and_dy(InputMaker& make) {
  const std::string_view x = make.inputs().schema().inputs.front().name;
  const Rows rows = rows_of(make);
  const TensorType full{make.storage(), make.shape()};
  if (make.has("data_along_dy") || make.has("data_down_dy")) {
    make.random(x, full, off_centre);
    make.data("dy", make.storage(),
              make.has("data_down_dy") ? Runs{rows.count, rows.width} : Runs{rows.width});
  } else {
    make.data(x, make.storage(), Runs{rows.width});
    make.random("dy", full, off_centre);
  }
}

void make_norm_gradient_inputs(InputMaker& make) {
  const Rows rows = rows_of(make);
  make_normalized_and_dy(make);
  make_scale(make);
  if (make.has("other_statistics")) {
    make.random("mean", {make.compute(), {rows.count}}, off_centre);
    make.random("variance", {make.compute(), {rows.count}}, [](double z) { return 1 + z * z; });
    return;
  }
  for (const auto& [name, list] : statistics_of(make.inputs())) {
    make.custom(name, make.compute(),
                [&members = list](std::uint64_t /*key*/) { return members.front(); });
  }
}

void add_layer_norm(Operators& operators) {
  operators.add(library_operator(
      layer_norm_schema(), {.storage = 2},
      {.dimensions = row_dimensions("begin_norm_axis", {"scale", "bias"}),
       .reference = reference::layer_norm_reference(),
       .cases = {.switches = {"affine_in_compute", "huge_affine", "zeros_in_scale"},
                 .axes = norm_axes,
                 .corners = {"3x4x5/normal/begin_norm_axis=-2", "3x4x5x6/normal/begin_norm_axis=2",
                             "3x40/normal/zeros_in_scale", "2x131071/large_square_first"},
                 .later_corners = kManyRowCorners,
                 .fast_path_axes = norm_fast_paths,
                 .make_inputs = make_norm_inputs,
                 .huge = ""},
       .benchmark = {.headline = true}}));
  operators.add(library_operator(
      layer_norm_grad_schema(), {.storage = 3},
      {.dimensions = row_dimensions("begin_norm_axis", {"scale"}),
       .reference = reference::layer_norm_grad_reference(),
       .cases = {.switches = kNormGradientSwitches,
                 .axes = norm_grad_axes,
                 .corners = {"3x4x5/normal/begin_norm_axis=-2", "3x4x5x6/normal/begin_norm_axis=2",
                             "3x40/normal/zeros_in_scale", "3x40/normal/other_statistics",
                             "527x521/normal", "2051x37/normal/no_scale",
                             "65537x3/large_first/data_down_dy", "16384x8/normal/no_dx/no_dscale"},
                 .later_corners = kManyRowCorners,
                 .fast_path_axes = norm_grad_fast_paths,
                 .make_inputs = make_norm_gradient_inputs}}));
}

}  // namespace kernelgate::verify
