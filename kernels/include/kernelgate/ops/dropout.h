#pragma once

#include <cstdint>

#include "kernelgate/context.h"

namespace kernelgate {

enum class DropoutMode : std::uint8_t { upscale_in_train, downgrade_in_infer };

struct DropoutAttributes {
  double p = 0.5;
  DropoutMode mode = DropoutMode::upscale_in_train;
  bool is_test = false;
  /// The mask is a function of these two, `p` and the element's index. The gradient ignores them.
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
};

/// Zeroes each element with chance p. `mask` is 1 where it is kept; inference leaves it alone.
void dropout(const Tensor& x, Tensor& y, Tensor& mask, const DropoutAttributes& attributes = {},
             Context* context = nullptr);

/// Applies the forward pass's mask and factor to `dy`. In inference `mask` may be undefined.
void dropout_grad(const Tensor& dy, const Tensor& mask, Tensor& dx,
                  const DropoutAttributes& attributes = {}, Context* context = nullptr);

const Schema& dropout_schema();
const Schema& dropout_grad_schema();

}  // namespace kernelgate
