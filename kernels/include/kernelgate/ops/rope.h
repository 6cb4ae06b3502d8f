#pragma once

#include "kernelgate/context.h"

namespace kernelgate {

struct RopeAttributes {
  /// Whether the pairs are (2i, 2i + 1), and not (i, i + D/2).
  bool interleaved = false;
  /// Turns the other way, which is the gradient.
  bool inverse = false;
};

/// The rotary position embedding of x [B, S, H, D], by cos and sin [S, D/2].
void rope(const Tensor& x, const Tensor& cos, const Tensor& sin, Tensor& y,
          const RopeAttributes& attributes = {}, Context* context = nullptr);

const Schema& rope_schema();

}  // namespace kernelgate
