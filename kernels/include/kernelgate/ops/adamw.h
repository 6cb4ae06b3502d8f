#pragma once

#include <span>

#include "kernelgate/context.h"

namespace kernelgate {

struct AdamwInputs {
  std::span<const Tensor> params;
  std::span<const Tensor> grads;
  std::span<const Tensor> moment1;
  std::span<const Tensor> moment2;
  /// Required for 16-bit types.
  std::span<const Tensor> master_params = {};
  const Tensor& learning_rate;
  const Tensor& beta1_pow;
  const Tensor& beta2_pow;
  const Tensor* grad_scale = nullptr;
  const Tensor* skip_update = nullptr;
};

struct AdamwOutputs {
  std::span<Tensor> params_out;
  std::span<Tensor> moment1_out;
  std::span<Tensor> moment2_out;
  std::span<Tensor> master_params_out = {};
  Tensor& beta1_pow_out;
  Tensor& beta2_pow_out;
};

struct AdamwAttributes {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
};

/// One step of the AdamW optimiser on a list of parameter tensors.
void adamw(const AdamwInputs& inputs, const AdamwOutputs& outputs,
           const AdamwAttributes& attributes = {}, Context* context = nullptr);

const Schema& adamw_schema();

}  // namespace kernelgate
