#pragma once

#include <cstdint>

#include "kernelgate/context.h"

namespace kernelgate {

enum class GeluApproximation : std::uint8_t { none, tanh };

struct GeluAttributes {
  GeluApproximation approximate = GeluApproximation::none;
};

/// y = x·Φ(x), where Φ is the distribution function of a standard normal.
void gelu(const Tensor& x, Tensor& y, const GeluAttributes& attributes = {},
          Context* context = nullptr);

void gelu_grad(const Tensor& x, const Tensor& dy, Tensor& dx, const GeluAttributes& attributes = {},
               Context* context = nullptr);

const Schema& gelu_schema();
const Schema& gelu_grad_schema();

}  // namespace kernelgate
