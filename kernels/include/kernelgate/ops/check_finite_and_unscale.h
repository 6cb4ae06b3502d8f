#pragma once

#include <span>

#include "kernelgate/context.h"

namespace kernelgate {

/// ys = xs / scale. `found_infinite` says whether any stored result is NaN or infinite.
void check_finite_and_unscale(std::span<const Tensor> xs, const Tensor& scale, std::span<Tensor> ys,
                              Tensor& found_infinite, Context* context = nullptr);

const Schema& check_finite_and_unscale_schema();

}  // namespace kernelgate
