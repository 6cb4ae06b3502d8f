#pragma once

#include "kernelgate/context.h"

namespace kernelgate {

/// Sums the rows of a matrix: the gradient of a bias.
void column_sum(const Tensor& x, Tensor& y, Context* context = nullptr);

const Schema& column_sum_schema();

}  // namespace kernelgate
