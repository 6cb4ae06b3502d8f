#pragma once

#include "kernelgate/ops/dropout.h"
#include "kernelgate/ops/layer_norm.h"

namespace kernelgate {

struct FusedDropoutAddLayerNormAttributes {
  DropoutAttributes dropout = {};
  LayerNormAttributes layer_norm = {};
};

struct FusedDropoutAddLayerNormInputs {
  const Tensor& x;
  const Tensor& residual;
  const Tensor* x_bias = nullptr;
  const Tensor* scale = nullptr;
  const Tensor* bias = nullptr;
};

struct FusedDropoutAddLayerNormOutputs {
  Tensor& y;
  Tensor& sum;
  /// Inference leaves it alone.
  Tensor& mask;
  Tensor& mean;
  Tensor& variance;
};

/// sum = residual + dropout(x + x_bias), and y = layer_norm(sum), in one pass over memory.
void fused_dropout_add_layer_norm(const FusedDropoutAddLayerNormInputs& inputs,
                                  const FusedDropoutAddLayerNormOutputs& outputs,
                                  const FusedDropoutAddLayerNormAttributes& attributes = {},
                                  Context* context = nullptr);

struct FusedDropoutAddLayerNormGradInputs {
  const Tensor& sum;
  /// In inference it may be undefined.
  const Tensor& mask;
  const Tensor* scale = nullptr;
  const Tensor& mean;
  const Tensor& variance;
  const Tensor& dy;
};

/// Any may be left out, which does not change the others.
struct FusedDropoutAddLayerNormGradOutputs {
  Tensor* dresidual = nullptr;
  Tensor* dx = nullptr;
  Tensor* dx_bias = nullptr;
  Tensor* dscale = nullptr;
  Tensor* dbias = nullptr;
};

void fused_dropout_add_layer_norm_grad(const FusedDropoutAddLayerNormGradInputs& inputs,
                                       const FusedDropoutAddLayerNormGradOutputs& outputs,
                                       const FusedDropoutAddLayerNormAttributes& attributes = {},
                                       Context* context = nullptr);

const Schema& fused_dropout_add_layer_norm_schema();
const Schema& fused_dropout_add_layer_norm_grad_schema();

}  // namespace kernelgate
