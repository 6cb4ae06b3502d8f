#pragma once

#include "kernelgate/eigen.h"

namespace kernelgate::eigen {

void add_scale(Backend& backend);
void add_check_finite_and_unscale(Backend& backend);
void add_update_loss_scaling(Backend& backend);
void add_clip_by_norm(Backend& backend);
void add_lamb(Backend& backend);
void add_dropout(Backend& backend);
void add_layer_norm(Backend& backend);
void add_layer_norm_grad(Backend& backend);
void add_column_sum(Backend& backend);
void add_fused_dropout_add_layer_norm(Backend& backend);

}  // namespace kernelgate::eigen
