// What the files of this folder put their operators together from.
#pragma once

#include "kernelgate/kernelgate.h"
#include "reference/graph/builder.h"
#include "reference/native/native.h"
#include "verify/builtin_operators.h"
#include "verify/model/main_input_dimensions.h"
#include "verify/multi_call/operator_tests.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {

using reference::concat, reference::Edges, reference::Extended, reference::GraphBuilder,
    reference::staged_reference, reference::Value;

/// Completes an operator of the library with its schema, its cost and its planted faults.
Operator library_operator(const Schema& schema, const Traffic& traffic, Operator op);

inline auto in_every_type(const std::vector<OptionChoices>& axes) {
  return [axes](DType /*dtype*/) { return axes; };
}

/// What the reference of a built-in operator makes of `forward`, for a gradient to take as inputs.
inline Tensors forward_outputs(std::string_view op, CaseInputs forward) {
  forward.op = &builtin_operators().named(op);
  return forward.reference_outputs();
}

}  // namespace kernelgate::verify
