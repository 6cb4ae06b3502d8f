#pragma once

#include <cstdint>

#include "kernelgate/context.h"

namespace kernelgate {

struct LayerNormAttributes {
  double epsilon = 1e-5;
  /// The axes from this one on form a row. A negative value counts from the end.
  std::int64_t begin_norm_axis = 1;
};

struct LayerNormInputs {
  const Tensor& x;
  const Tensor* scale = nullptr;
  const Tensor* bias = nullptr;
};

struct LayerNormOutputs {
  Tensor& y;
  Tensor& mean;
  Tensor& variance;
};

/// y = scale·(x − mean) / √(variance + epsilon) + bias, row by row.
void layer_norm(const LayerNormInputs& inputs, const LayerNormOutputs& outputs,
                const LayerNormAttributes& attributes = {}, Context* context = nullptr);

struct LayerNormGradInputs {
  const Tensor& x;
  const Tensor* scale = nullptr;
  const Tensor& mean;
  const Tensor& variance;
  const Tensor& dy;
};

/// Any may be left out, which does not change the others.
struct LayerNormGradOutputs {
  Tensor* dx = nullptr;
  Tensor* dscale = nullptr;
  Tensor* dbias = nullptr;
};

void layer_norm_grad(const LayerNormGradInputs& inputs, const LayerNormGradOutputs& outputs,
                     const LayerNormAttributes& attributes = {}, Context* context = nullptr);

const Schema& layer_norm_schema();
const Schema& layer_norm_grad_schema();

}  // namespace kernelgate
