// Each function adds one file's kernels, as compiled for one target.
#pragma once

#include "kernels/cpu/targets.h"

namespace kernelgate::cpu {

void add_scale(Backend& backend, Target target);
void add_check_finite_and_unscale(Backend& backend, Target target);
void add_update_loss_scaling(Backend& backend, Target target);
void add_clip_by_norm(Backend& backend, Target target);
void add_lamb(Backend& backend, Target target);
void add_dropout(Backend& backend, Target target);
void add_layer_norm(Backend& backend, Target target);
void add_layer_norm_grad(Backend& backend, Target target);
void add_column_sum(Backend& backend, Target target);
void add_fused_dropout_add_layer_norm(Backend& backend, Target target);
void add_fused_dropout_add_layer_norm_grad(Backend& backend, Target target);

}  // namespace kernelgate::cpu
