#pragma once

#include <cstdint>
#include <span>

#include "kernelgate/context.h"

namespace kernelgate {

struct UpdateLossScalingInputs {
  std::span<const Tensor> xs;
  const Tensor& found_infinite;
  const Tensor& loss_scaling;
  const Tensor& good_steps;
  const Tensor& bad_steps;
};

struct UpdateLossScalingOutputs {
  std::span<Tensor> ys;
  Tensor& loss_scaling_out;
  Tensor& good_steps_out;
  Tensor& bad_steps_out;
};

/// The first four are required.
struct UpdateLossScalingAttributes {
  std::int64_t incr_every_n_steps = 0;
  std::int64_t decr_every_n_nan_or_inf = 0;
  double incr_ratio = 0;
  double decr_ratio = 0;
  bool stop_update = false;
};

/// One step of dynamic loss scaling: zeroes the gradients after an overflow, and moves the scale.
void update_loss_scaling(const UpdateLossScalingInputs& inputs,
                         const UpdateLossScalingOutputs& outputs,
                         const UpdateLossScalingAttributes& attributes, Context* context = nullptr);

const Schema& update_loss_scaling_schema();

}  // namespace kernelgate
