#pragma once

#include "verify/builtin_operators.h"
#include "verify/model/case_inputs.h"

namespace kernelgate::verify {

/// What the reference of a built-in operator makes of `forward`, for a gradient to take as inputs.
inline Tensors forward_outputs(std::string_view op, CaseInputs forward) {
  forward.op = &builtin_operators().named(op);
  Tensors outputs = forward.make_outputs();
  const Call call = forward.call(outputs);
  reference::write_outputs(call, forward.op->reference.fast(call.dtype()));
  return outputs;
}

}  // namespace kernelgate::verify
