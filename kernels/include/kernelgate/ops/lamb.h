#pragma once

#include "kernelgate/context.h"

namespace kernelgate {

struct LambInputs {
  const Tensor& param;
  const Tensor& grad;
  const Tensor& learning_rate;
  const Tensor& beta1_pow;
  const Tensor& beta2_pow;
  const Tensor& moment1;
  const Tensor& moment2;
  const Tensor* master_param = nullptr;
  const Tensor* skip_update = nullptr;
};

struct LambOutputs {
  Tensor& param_out;
  Tensor& moment1_out;
  Tensor& moment2_out;
  Tensor& beta1_pow_out;
  Tensor& beta2_pow_out;
  /// Required under `multi_precision`.
  Tensor* master_param_out = nullptr;
};

struct LambAttributes {
  double weight_decay = 0.01;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-6;
  bool always_adapt = false;
  bool multi_precision = false;
};

/// One step of the LAMB optimiser on one parameter tensor.
void lamb(const LambInputs& inputs, const LambOutputs& outputs,
          const LambAttributes& attributes = {}, Context* context = nullptr);

const Schema& lamb_schema();

}  // namespace kernelgate
