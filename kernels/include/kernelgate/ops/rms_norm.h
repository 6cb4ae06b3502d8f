#pragma once

#include "kernelgate/context.h"

namespace kernelgate {

struct RmsNormInputs {
  const Tensor& x;
  const Tensor* weight = nullptr;
  const Tensor* residual = nullptr;
};

struct RmsNormOutputs {
  Tensor& y;
  Tensor& inverse_rms;
  /// Required with `residual`.
  Tensor* sum = nullptr;
};

struct RmsNormAttributes {
  double epsilon = 1e-6;
  double weight_offset = 0;
};

/// y = (weight_offset + weight)·v / √(mean v² + epsilon) along the last axis, where v is x, or x +
/// residual.
void rms_norm(const RmsNormInputs& inputs, const RmsNormOutputs& outputs,
              const RmsNormAttributes& attributes = {}, Context* context = nullptr);

struct RmsNormGradInputs {
  /// What was normalised.
  const Tensor& x;
  const Tensor* weight = nullptr;
  const Tensor& inverse_rms;
  const Tensor& dy;
};

struct RmsNormGradOutputs {
  Tensor& dx;
  Tensor* dweight = nullptr;
};

struct RmsNormGradAttributes {
  double weight_offset = 0;
};

void rms_norm_grad(const RmsNormGradInputs& inputs, const RmsNormGradOutputs& outputs,
                   const RmsNormGradAttributes& attributes = {}, Context* context = nullptr);

const Schema& rms_norm_schema();
const Schema& rms_norm_grad_schema();

}  // namespace kernelgate
