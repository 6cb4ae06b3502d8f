// What the files of this folder put their operators together from.
#pragma once

#include "kernelgate/kernelgate.h"
#include "kernels/ops/rows.h"
#include "reference/graph/builder.h"
#include "reference/native/native.h"
#include "verify/builtin_operators.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {

using reference::concat, reference::Edges, reference::Extended, reference::GraphBuilder,
    reference::staged_reference, reference::Value;

/// Completes an operator of the library with its schema, its cost and its planted faults.
Operator library_operator(const Schema& schema, const Traffic& traffic, Operator op);

/// What the reference of a built-in operator makes of `forward`, for a gradient to take as inputs.
inline Tensors forward_outputs(std::string_view op, CaseInputs forward) {
  forward.op = &builtin_operators().named(op);
  return forward.reference_outputs();
}

/// The `mask` of a gradient, unless the case is of inference. It is in dropout.cc.
void make_mask(InputMaker& make);

// For operators on rows, from layer_norm.cc.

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
