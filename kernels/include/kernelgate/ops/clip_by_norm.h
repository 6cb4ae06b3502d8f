#pragma once

#include "kernelgate/context.h"

namespace kernelgate {

struct ClipByNormAttributes {
  /// Required.
  double max_norm = 0;
};

/// y = x·min(1, max_norm / ‖x‖).
void clip_by_norm(const Tensor& x, Tensor& y, const ClipByNormAttributes& attributes,
                  Context* context = nullptr);

const Schema& clip_by_norm_schema();

}  // namespace kernelgate
