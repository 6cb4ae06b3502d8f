#pragma once

#include "kernelgate/context.h"

namespace kernelgate {

struct SoftmaxAttributes {
  bool log = false;
};

/// y = exp(x) / Σ exp(x) along the last axis, or its logarithm.
void softmax(const Tensor& x, Tensor& y, const SoftmaxAttributes& attributes = {},
             Context* context = nullptr);

void softmax_grad(const Tensor& y, const Tensor& dy, Tensor& dx,
                  const SoftmaxAttributes& attributes = {}, Context* context = nullptr);

const Schema& softmax_schema();
const Schema& softmax_grad_schema();

}  // namespace kernelgate
