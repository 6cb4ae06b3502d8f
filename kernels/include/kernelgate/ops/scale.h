#pragma once

#include "kernelgate/context.h"

namespace kernelgate {

struct ScaleAttributes {
  Scalar scale = 1;
  Scalar bias = 0;
  bool bias_after_scale = true;
};

/// y = scale·x + bias, or scale·(x + bias). Integer types wrap.
void scale(const Tensor& x, Tensor& y, const ScaleAttributes& attributes,
           Context* context = nullptr);

const Schema& scale_schema();

}  // namespace kernelgate
