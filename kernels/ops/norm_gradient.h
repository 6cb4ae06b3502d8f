#pragma once

#include "kernelgate/ops/rms_norm.h"
#include "kernels/ops/rows.h"

namespace kernelgate {

/// The arguments in which the gradients of layer_norm and rms_norm differ, so that one kernel can
/// serve both.
struct NormGradient {
  Rows rows;
  /// Null for rms_norm, whose `spread` is the inverse root mean square and not the variance.
  const Tensor* mean;
  const Tensor& spread;
  double epsilon;
  /// The name of the per-column input, and what is added to it.
  std::string_view scale;
  double scale_offset;
  std::span<Tensor> dscale;
  std::span<Tensor> dbias;

  static NormGradient of(const Call& call) {
    if (&call.schema() == &rms_norm_grad_schema()) {
      return {last_axis_rows(call),
              nullptr,
              call.input("inverse_rms"),
              0,
              "weight",
              call.has_input("weight") ? call.real("weight_offset") : 0,
              call.outputs("dweight"),
              {}};
    }
    return {normalized_rows(call),
            &call.input("mean"),
            call.input("variance"),
            call.real("epsilon"),
            "scale",
            0,
            call.outputs("dscale"),
            call.outputs("dbias")};
  }
};

}  // namespace kernelgate
