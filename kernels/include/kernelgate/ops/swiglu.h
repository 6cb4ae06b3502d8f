#pragma once

#include "kernelgate/context.h"

namespace kernelgate {

/// y = gate·sigmoid(gate)·up.
void swiglu(const Tensor& gate, const Tensor& up, Tensor& y, Context* context = nullptr);

void swiglu_grad(const Tensor& gate, const Tensor& up, const Tensor& dy, Tensor& dgate, Tensor& dup,
                 Context* context = nullptr);

const Schema& swiglu_schema();
const Schema& swiglu_grad_schema();

}  // namespace kernelgate
