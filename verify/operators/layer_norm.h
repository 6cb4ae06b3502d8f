// The parts of layer_norm's cases that other operators on rows use too.
#pragma once

#include "kernels/ops/rows.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {

inline const std::vector<std::string> kNormGradientSwitches{"affine_in_compute", "huge_affine",
                                                            "zeros_in_scale",    "other_statistics",
                                                            "data_along_dy",     "data_down_dy"};

/// With one more alternative for a 16-bit type: `scale` and `bias` in the compute type.
OptionChoices with_compute_type(OptionChoices axis, DType dtype);

/// How the case's shape is cut into rows, known before there is a tensor to ask.
Rows rows_of(const InputMaker& make);
/// The case's shape without its last axis.
Shape row_shape(const InputMaker& make);

void make_affine(InputMaker& make, std::string_view name, double (*ordinary)(double));
void make_scale(InputMaker& make);

/// The main input, which is what was normalised, and `dy`.
void make_normalized_and_dy(InputMaker& make);
/// Those, and `scale`, `mean` and `variance`.
void make_norm_gradient_inputs(InputMaker& make);

/// Many rows together with a row of several axes, and with wide ones.
inline const OptionChoices kManyRowCorners{"70000x2x4/normal/begin_norm_axis=-2",
                                           "4x1031x64/normal"};

}  // namespace kernelgate::verify
