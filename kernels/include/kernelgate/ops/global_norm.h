#pragma once

#include <span>

#include "kernelgate/context.h"

namespace kernelgate {

/// The L2 norm of all the elements of a list, and whether it is NaN or infinite.
void global_norm(std::span<const Tensor> xs, Tensor& norm, Tensor& found_infinite,
                 Context* context = nullptr);

const Schema& global_norm_schema();

}  // namespace kernelgate
