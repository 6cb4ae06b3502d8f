// The whole public interface of kernelgate::kernels.
#pragma once

#include "kernelgate/call_counter.h"
#include "kernelgate/context.h"
#include "kernelgate/error.h"
#include "kernelgate/ops/check_finite_and_unscale.h"
#include "kernelgate/ops/clip_by_norm.h"
#include "kernelgate/ops/column_sum.h"
#include "kernelgate/ops/dropout.h"
#include "kernelgate/ops/fused_dropout_add_layer_norm.h"
#include "kernelgate/ops/lamb.h"
#include "kernelgate/ops/layer_norm.h"
#include "kernelgate/ops/scale.h"
#include "kernelgate/ops/update_loss_scaling.h"
#include "kernelgate/registry.h"
